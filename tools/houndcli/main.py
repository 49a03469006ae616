"""Entry point: gathers the commands, and turns expected failures into one message and an exit status."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from houndcli import commands
from houndcli.output import progress
from plumehound.errors import InputError


def build_app(command: str = "") -> typer.Typer:
    """With only the named command if there is one, since each takes time to load."""
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback(help="Find a gas leak with a few cheap robots and a laptop.")(lambda: None)
    names = [module.name for module in iter_modules(commands.__path__)]
    for name in [name for name in names if name.replace("_", "-") == command] or names:
        import_module(f"{commands.__name__}.{name}").register(app)
    return app


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # shut down in order, as for Ctrl-C
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would read every package's metadata
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    atexit.register(gc.freeze)  # the last collection only frees memory that is about to be given back
    try:
        build_app(*sys.argv[1:2])(prog_name="plumehound")
    except InputError as error:
        progress(str(error))
        sys.exit(2)
    except OSError as error:
        progress(f"{error.filename}: {error.strerror}; check the path." if error.filename else str(error))
        sys.exit(2 if error.filename else 1)
