"""Searching alone. Inside, lengths are integers of 1/16 m, logarithms of 1/64 nat, unit vectors of 1/4096."""
