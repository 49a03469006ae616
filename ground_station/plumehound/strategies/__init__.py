"""Search strategies. A strategy is a function `build(context) -> Strategy`: in a module here, or named by
an entry point in the group `plumehound.strategies` if it needs code that this package may not import."""

from collections.abc import Callable
from functools import cache
from importlib import import_module, metadata

from plumehound.strategies.base import Context, Strategy

_MODULES = {"cgr": "cognitive", "renyi": "cognitive", "infotaxis2": "cognitive", "entrotaxis": "cognitive"}


def build_strategy(context: Context) -> Strategy:
    return _builder(context.mission.strategy)(context)


@cache
def _builder(name: str) -> Callable[[Context], Strategy]:
    for entry_point in metadata.entry_points(group=__name__, name=name):
        return entry_point.load()
    return import_module(f"{__name__}.{_MODULES.get(name, name)}").build
