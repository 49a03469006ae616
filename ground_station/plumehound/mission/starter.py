"""The files that `plumehound init` writes."""

import os
from pathlib import Path

from plumehound.mission.secrets import new_secrets

_MISSION = """\
# A Plumehound mission; docs/mission.md lists every key. x is east, y is north, in metres.
# A commented-out key shows its default or an example.

# strategy = "auto"
# confirm_radius_m = 2.0     # "found" needs a 95% radius this small
# fleet = "hounds"           # give fleets that share a broker different names

[area]
polygon_m = [[0, 0], [30, 0], [30, 30], [0, 30]]   # the fence
# keep_outs_m = [[[10, 10], [14, 10], [14, 13], [10, 13]]]

# With an origin the robots use GNSS. Without one they use their wheels, from start_m.
# [origin]
# latitude_deg = 52.0
# longitude_deg = 5.0
# declination_deg = 2.5      # magnetic north, east of true north

[gas]
name = "ethanol"

[link]
# host = "192.168.8.100"     # the laptop's address on the field router; needed before flashing
# reading_hz = 5

[failsafes]
link_loss = "hold"           # or "return", or "search" for at most alone_s
# alone_s = 300
"""
_ROBOT = """
[robots.r{number}]
board = "{board}"
start_m = [28, {y_m:.1f}]
start_heading_deg = 270
speed_mps = 0.5
sensor = {{ part = "tgs2600" }}
"""
_CHOICES = """\
# sensor = { part = "minipid2_ppb" }   # a PID; or "sgp40", "tgs2611" for methane, ...
# wind = { kind = "nmea", mount_deg = 0 }   # or "trisonica", "none"
# heading = { kind = "bno055" }        # or "bno08x", "none"
# drive = { kind = "tb6612", track_m = 0.3, top_speed_mps = 1.2, pulses_per_m = 1200 }
# battery = { full_v = 8.4, low_v = 6.6 }
# radio = { port = "/dev/ttyUSB0" }    # a serial radio instead of Wi-Fi
# pins = { trigger = 21 }              # `plumehound check` prints every pin
"""
_SECRETS = """\
# Keep this file private and out of version control: whoever has it can drive the robots.
fleet_key = "{0.fleet_key}"
broker_password = "{0.broker_password}"
wifi_name = ""
wifi_password = ""
"""


def write_mission(path: Path, board: str, robots: int) -> None:
    tables = [_ROBOT.format(number=n, board=board, y_m=30 * n / (robots + 1)) for n in range(1, robots + 1)]
    with path.open("x", encoding="utf-8") as file:
        file.write(_MISSION + tables[0] + _CHOICES + "".join(tables[1:]))


def write_secrets(path: Path) -> None:
    with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(_SECRETS.format(new_secrets()))
    ignore = path.with_name(".gitignore")
    listed = ignore.read_bytes() if ignore.exists() else b""
    if b"*.secrets.toml" not in listed.splitlines():
        with ignore.open("ab") as file:
            file.write(b"\n" * (listed[-1:] not in (b"", b"\n")) + b"*.secrets.toml\n")
