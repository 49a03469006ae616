"""The names that viper kernels use, so that CPython runs the same source.

MicroPython's compiler recognises them by spelling and never looks them up. A kernel must give the same
result with 32-bit and 64-bit words: it loads no negative number through a pointer, and keeps every
product under 2**31 unless it masks it. `x >> 31` is then true for a negative x,
and `x ^ (x >> 31)` is its size, to within 1.
A kernel that returns nothing is annotated `object`: viper has no `None`.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    ptr16 = ptr32 = Any
else:
    ptr16 = ptr32 = None


def const(value: int) -> int:
    return value


class micropython:
    @staticmethod
    def viper(function: "Any") -> "Any":
        function.is_viper = True
        return function
