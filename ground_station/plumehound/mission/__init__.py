"""The mission file, which describes a search for the station, the bench and the flasher."""

from plumehound.mission.loading import load_mission, parse_mission
from plumehound.mission.schema import Mission

__all__ = ["Mission", "load_mission", "parse_mission"]
