"""A virtual board: pins, buses and chips beneath the real drivers. Runs on MicroPython and CPython."""
