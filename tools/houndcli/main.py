"""Entry point: gathers the commands, and turns expected failures into one message and an exit status."""

import signal
import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from houndcli import commands
from houndcli.output import progress
from plumehound.errors import InputError


def build_app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback(help="Find a gas leak with a few cheap robots and a laptop.")(lambda: None)
    for module in iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # shut down in order, as for Ctrl-C
    try:
        build_app()(prog_name="plumehound")
    except InputError as error:
        progress(str(error))
        sys.exit(2)
    except OSError as error:
        progress(f"{error.filename}: {error.strerror}; check the path." if error.filename else str(error))
        sys.exit(2 if error.filename else 1)
