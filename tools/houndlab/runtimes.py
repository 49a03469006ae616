"""Finding MicroPython, and other programs from conda-forge, without root."""

import asyncio
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

Progress = Callable[[str], None]
_INSTALL_TIMEOUT_S = 60


@dataclass(frozen=True)
class Runtime:
    name: str  # "micropython" or "cpython"
    command: tuple[str, ...]

    def environment(self) -> dict[str, str]:
        if self.name == "cpython":
            return dict(os.environ)
        return os.environ | {"MICROPYPATH": os.pathsep.join([".frozen", _board_packages().name])}


@cache
def _board_packages() -> TemporaryDirectory[str]:
    """Links to these packages alone: their neighbours in site-packages could shadow MicroPython's modules."""
    folder = TemporaryDirectory(prefix="plumehound-path-")
    for spec in filter(None, map(find_spec, ("houndcore", "houndbot", "houndsim"))):
        Path(folder.name, spec.name).symlink_to(Path(str(spec.origin)).parent)
    return folder


CPYTHON = Runtime("cpython", (sys.executable, "-u"))


def firmware_runtime(progress: Progress = lambda _: None) -> Runtime:
    """MicroPython where it can be had, else CPython."""
    program = find_program("micropython", progress)
    if program is None:
        progress("MicroPython is not available, so the firmware runs on CPython.")
        return CPYTHON
    return Runtime("micropython", (program,))


def find_program(name: str, progress: Progress = lambda _: None) -> str | None:
    """From PATH, else from the user's cache, where it is installed once."""
    prefix = user_cache_path("plumehound") / name
    cached = os.pathsep.join(str(prefix / folder) for folder in ("bin", "sbin"))
    if found := shutil.which(name) or shutil.which(name, path=cached):
        return found
    progress(f"Installing {name} from conda-forge into {prefix} (once)...")
    try:
        asyncio.run(asyncio.wait_for(_install(name, prefix), _INSTALL_TIMEOUT_S))
    except Exception as error:  # rattler's errors share no base class
        progress(f"Could not install {name}: {error or 'timed out'}")
    return shutil.which(name, path=cached)


async def _install(name: str, prefix: Path) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], [name], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
