"""The fleet's key and passwords. They live beside the mission, in a file that is never logged."""

from pathlib import Path
from secrets import token_hex
from typing import Annotated

from pydantic import Field, ValidationError

from plumehound.errors import InputError
from plumehound.mission.base import Table
from plumehound.mission.loading import read_toml

_REMEDIES = {
    "fleet_key": "64 hexadecimal digits",
    "broker_password": "text of 8 to 100 characters",
    "wifi_name": "text of at most 32 characters",
    "wifi_password": "text of at most 64 characters",
}


class Secrets(Table):
    fleet_key: Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$", repr=False)]
    broker_password: Annotated[str, Field(min_length=8, max_length=100, repr=False)]
    wifi_name: Annotated[str, Field(max_length=32)] = ""
    wifi_password: Annotated[str, Field(max_length=64, repr=False)] = ""

    @property
    def key(self) -> bytes:
        return bytes.fromhex(self.fleet_key)


def new_secrets() -> Secrets:
    return Secrets(fleet_key=token_hex(32), broker_password=token_hex(12))


def secrets_path(mission_path: Path) -> Path:
    return mission_path.with_suffix(".secrets.toml")


def load_secrets(mission_path: Path) -> Secrets:
    path = secrets_path(mission_path)
    if not path.exists():
        raise InputError(
            f"{path}: missing; `plumehound init {mission_path}` writes it and keeps the mission."
        )
    try:
        return Secrets.model_validate(read_toml(path))
    except ValidationError as error:
        # Only the key is named: the value may be a password.
        key = str(error.errors()[0]["loc"][0])
        remedy = f"it must be {_REMEDIES[key]}" if key in _REMEDIES else f"use only {', '.join(_REMEDIES)}"
        raise InputError(f"{path}: {key}: not usable; {remedy}.") from None
