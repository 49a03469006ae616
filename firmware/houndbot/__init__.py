"""The robot firmware. Runs on MicroPython; the same source runs on CPython for tests."""
