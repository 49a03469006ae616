"""The mission file as the station uses it: with its calibrations and its picture, and redrawn."""

from pathlib import Path

import tomlkit

from plumehound.errors import InputError
from plumehound.mission import Mission, load_mission, parse_mission
from plumehound.mission.calibration import load_history, with_measured_lags
from plumehound.mission.wiring import area_problems
from plumehound.navigation import Navigator
from plumehound.recording.entries import Backdrop
from plumehound.records import Point

_MAX_BACKDROP_BYTES = 20_000_000
_MEDIA_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}


def field_mission(path: Path) -> Mission:
    return with_measured_lags(load_mission(path), load_history(path))


def load_backdrop(mission_path: Path, mission: Mission) -> Backdrop | None:
    if mission.backdrop is None:
        return None
    path = mission_path.parent / mission.backdrop.file
    if path.suffix.lower() not in _MEDIA_TYPES or path.stat().st_size > _MAX_BACKDROP_BYTES:
        raise InputError(f"{mission_path}: backdrop.file: give a PNG or JPEG of at most 20 MB.")
    return Backdrop(_MEDIA_TYPES[path.suffix.lower()], path.read_bytes())


def save_area(path: Path, polygon_m: list[Point], keep_outs_m: list[list[Point]]) -> None:
    """Comments and every other key stay as they are, and the file as it was is kept beside it."""
    before = path.read_text(encoding="utf-8-sig")
    document = tomlkit.parse(before)
    document["area"].update(  # type: ignore[union-attr]
        polygon_m=list(map(list, polygon_m)), keep_outs_m=[list(map(list, one)) for one in keep_outs_m]
    )
    mission = parse_mission(document.unwrap(), "Not saved")
    if problem := next(area_problems(mission), None):
        raise InputError(f"Not saved: {problem}.")
    Navigator(mission)  # refuses an area with no room to drive
    path.with_name(f"{path.name}.before").write_text(before, encoding="utf-8")
    draft = path.with_name(f"{path.name}.new")
    draft.write_text(tomlkit.dumps(document), encoding="utf-8")
    draft.replace(path)
