import typer

from houndcli.options import DEFAULT_MISSION, MissionPath
from houndcli.output import JsonFlag, answer


def register(app: typer.Typer) -> None:
    app.command()(check)


def check(path: MissionPath = DEFAULT_MISSION, as_json: JsonFlag = False) -> None:
    """Check a mission and its wiring before a board is touched, and print each robot's pins."""
    from plumehound.mission.boards import BOARDS
    from plumehound.mission.wiring import checked_mission, pins_in_use

    mission = checked_mission(path)
    pins = {name: pins_in_use(mission, robot) for name, robot in mission.robots.items()}
    lines = [f"{path} is valid, and its wiring is possible."]
    for name, robot in mission.robots.items():
        lines.append(f"\n{name}: {BOARDS[robot.board].title} with a {robot.sensor.fitted_part}")
        lines += [f"  GPIO {pin:<3}{use}" for use, pin in sorted(pins[name].items(), key=lambda one: one[1])]
    if mission.link.host is None and not all(robot.radio for robot in mission.robots.values()):
        lines.append("\nBefore flashing, set link.host to the laptop's address on the field router.")
    answer(as_json, {"valid": True, "pins": pins}, "\n".join(lines))
