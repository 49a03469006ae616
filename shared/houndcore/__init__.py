"""What robot and station must agree on. Every module runs on MicroPython and on CPython."""
