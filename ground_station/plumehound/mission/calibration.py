"""The laptop's record of every calibration, kept beside the mission."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from plumehound.errors import InputError
from plumehound.mission.base import Number
from plumehound.mission.loading import parse_mission
from plumehound.mission.schema import Mission


class Calibration(BaseModel):
    """As it stands on one board. `gas` holds zero, noise, gain, span_ppm, rise_s and recovery_s by part."""

    format: Literal[1] = 1
    utc: str = ""
    gas: dict[str, dict[str, Number]] = {}
    mount: dict[str, Number] = {}


class History(BaseModel):
    format: Literal[1] = 1
    robots: dict[str, list[Calibration]] = {}  # oldest first


def history_path(mission_path: Path) -> Path:
    return mission_path.with_suffix(".calibration.json")


def load_history(mission_path: Path) -> History:
    path = history_path(mission_path)
    try:
        return History.model_validate_json(path.read_bytes()) if path.exists() else History()
    except ValidationError:
        raise InputError(f"{path}: damaged, or from a later version; restore it or move it away.") from None


def record(mission_path: Path, robot: str, calibration: Calibration) -> None:
    history, path = load_history(mission_path), history_path(mission_path)
    history.robots.setdefault(robot, []).append(calibration)
    draft = path.with_suffix(".new")
    draft.write_text(history.model_dump_json(indent=1), encoding="utf-8")
    draft.replace(path)


def with_measured_lags(mission: Mission, history: History) -> Mission:
    """Measured rise and recovery times replace the stated ones, as they do on the robots."""
    tables = mission.model_dump()
    for name in mission.robots.keys() & {name for name, records in history.robots.items() if records}:
        measured = history.robots[name][-1].gas.get(mission.robots[name].sensor.fitted_part, {})
        tables["robots"][name]["sensor"] |= {
            key: measured[key] for key in ("rise_s", "recovery_s") if key in measured
        }
    return parse_mission(tables)
