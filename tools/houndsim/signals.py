"""What devices put on their wires: voltages and sentences, written from the datasheets, not the drivers."""

import math
import struct
from functools import reduce
from operator import xor
from typing import Any

_EQUATOR_M, _ECCENTRICITY2 = 6378137.0, 6.69437999014e-3


def mox_volts(circuit: dict[str, Any], sensor_ohm: float) -> float:
    """At the ADC, by series and parallel resistances."""
    top, bottom = circuit["divider_ohm"] or (0.0, 1e15)
    upper, lower = (sensor_ohm, circuit["load_ohm"])[:: 1 if circuit["load_to"] == "ground" else -1]
    lower = lower * (top + bottom) / (lower + top + bottom)
    return circuit["supply_v"] * lower / (upper + lower) * bottom / (top + bottom)


def mox_ohm(curve: dict[str, Any], ppm: float) -> float:
    return curve["air_ohm"] * max(1 + ppm / curve["air_ppm"], 0.05) ** curve["exponent"]


def nmea(body: str) -> bytes:
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n".encode()


def mwv(speed_mps: float, angle_deg: float) -> bytes:
    return nmea(f"WIMWV,{angle_deg % 360:05.1f},R,{speed_mps * 3600 / 1852:.2f},N,A")


def trisonica(speed_mps: float, angle_deg: float) -> bytes:
    u, v = (-speed_mps * part(math.radians(angle_deg)) for part in (math.sin, math.cos))
    return (
        f"S {speed_mps:05.2f} D {angle_deg % 360:03.0f} U {u:06.2f} V {v:06.2f} W 00.00 T 18.50\r\n".encode()
    )


def gga(time_s: float, origin_deg: tuple[float, float], x_m: float, y_m: float, quality: int = 4) -> bytes:
    phi = math.radians(origin_deg[0])
    squash = 1 - _ECCENTRICITY2 * math.sin(phi) ** 2
    latitude = origin_deg[0] + math.degrees(y_m * squash**1.5 / (_EQUATOR_M * (1 - _ECCENTRICITY2)))
    longitude = origin_deg[1] + math.degrees(x_m * squash**0.5 / (_EQUATOR_M * math.cos(phi)))
    clock = f"{time_s // 3600 % 24:02.0f}{time_s // 60 % 60:02.0f}{time_s % 60:05.2f}"
    place = f"{_minutes(latitude, 2, 'NS')},{_minutes((longitude + 180) % 360 - 180, 3, 'EW')}"
    return nmea(f"GNGGA,{clock},{place},{quality},12,0.8,31.0,M,47.0,M,,")


def _minutes(angle_deg: float, digits: int, hemispheres: str) -> str:
    degrees, millionths = divmod(round(abs(angle_deg) * 60e6), 60_000_000)
    return f"{degrees:0{digits}d}{millionths / 1e6:09.6f},{hemispheres[angle_deg < 0]}"


def rvc(index: int, yaw_deg: float) -> bytes:
    body = struct.pack("<B6h3x", index % 256, round(100 * ((yaw_deg + 180) % 360 - 180)), 0, 0, 0, 0, 981)
    return b"\xaa\xaa" + body + bytes([sum(body) % 256])
