"""Search strategies. A strategy is a module here with a function `build(context) -> Strategy`."""

from importlib import import_module

from plumehound.strategies.base import Context, Strategy

_MODULES = {"cgr": "cognitive", "renyi": "cognitive", "infotaxis2": "cognitive", "entrotaxis": "cognitive"}


def build_strategy(context: Context) -> Strategy:
    name = context.mission.strategy
    return import_module(f"{__name__}.{_MODULES.get(name, name)}").build(context)
