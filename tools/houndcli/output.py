"""What commands share: their common options, and where their output goes."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31, help="Seed of every random choice.")]
OutFolder = Annotated[Path, typer.Option("--out", file_okay=False, help="Folder for the files written.")]


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def answer(as_json: bool, fields: dict[str, Any], text: str) -> None:
    print(json.dumps(fields, allow_nan=False, default=str) if as_json else text, flush=True)
