"""Logged readings: `read_readings` for a file as people save it, `assemble` for columns from anywhere."""

from plumehound.readings.table import read_readings
from plumehound.readings.tidy import Readings, Skipped, assemble

__all__ = ["Readings", "Skipped", "assemble", "read_readings"]
