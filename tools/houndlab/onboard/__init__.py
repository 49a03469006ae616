"""Scripts that run on MicroPython."""
