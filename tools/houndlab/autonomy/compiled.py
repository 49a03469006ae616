"""The firmware's viper kernels, compiled from the same source by numba, so that studies run quickly."""

from functools import cache

import numba

from houndbot.autonomy import coverage, route, trail


@cache
def compile_kernels() -> None:
    for module in (coverage, route, trail):
        for name, function in list(vars(module).items()):
            if getattr(function, "is_viper", False) and function.__module__ == module.__name__:
                setattr(module, name, numba.njit(cache=True)(function))
