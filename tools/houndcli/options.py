"""Arguments of the commands that work on a mission and a board."""

from pathlib import Path
from typing import Annotated

import typer

MissionPath = Annotated[Path, typer.Argument(metavar="[MISSION]", help="The mission file.")]
RobotName = Annotated[str | None, typer.Option(help="Which robot is plugged in, if the mission has several.")]
Port = Annotated[
    str | None, typer.Option(help="The board's serial port; by default the one board plugged in.")
]
DEFAULT_MISSION = Path("mission.toml")
