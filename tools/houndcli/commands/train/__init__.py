"""`plumehound train NAME`: one module for each thing to train, with a function `register(app)`.

A command that needs torch calls `plumehound.networks.require_learn` before it imports it.
"""

from importlib import import_module
from pkgutil import iter_modules

import typer


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Train a model; networks need the learn extra.")
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}").register(group)
    app.add_typer(group, name="train")
