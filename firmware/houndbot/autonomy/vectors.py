"""Integer plane geometry."""

from houndbot.autonomy.viper import micropython


@micropython.viper
def length(x: int, y: int) -> int:
    """Within 0.3%, and at least 1 so that it can divide."""
    if x < 0:
        x = 0 - x
    if y < 0:
        y = 0 - y
    if x < y:
        x, y = y, x
    if x == 0:
        return 1
    y = (y << 10) // x
    y = (y * y) >> 10
    return x + ((x * ((y * (497 - ((73 * y) >> 10))) >> 10)) >> 10)
