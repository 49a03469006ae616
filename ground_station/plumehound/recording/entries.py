"""What a log holds. docs/log-format.md describes the file."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from plumehound.mission import Mission
from plumehound.mission.calibration import History

FORMAT_VERSION = 1
MAGIC = b"\x89MCAP0\r\n"
HEADER_NAME = "plumehound"
RAW_KINDS = "up", "down"

Kind = Literal["up", "down", "reading", "state", "estimate", "event"]


class Entry(NamedTuple):
    """`value` is bytes for up and down, a `Reading` for a reading, and otherwise a dict."""

    kind: Kind
    robot: str  # empty for an estimate or an event
    now_s: float
    value: Any


class Header(BaseModel):
    mission: Mission
    seed: int
    brain: str = "search"
    started_s: float = 0.0  # on the station's clock
    utc_offset_s: float = 0.0  # add it to the station's clock for Unix time; not zero in a simulation
    operator: str = ""
    calibration: History = History()
    versions: dict[str, str] = {}


class Backdrop(NamedTuple):
    """The user's picture of the site."""

    media_type: str
    data: bytes


def is_log(path: Path | str) -> bool:
    if not Path(path).is_file():  # a pipe can be read only once
        return False
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def nanoseconds(time_s: float) -> int:
    """Dividing by 10**9 gives a Unix time back to its last bit, which `time_s * 1e9` would not."""
    whole = int(time_s)
    return whole * 10**9 + round((time_s - whole) * 1e9)
