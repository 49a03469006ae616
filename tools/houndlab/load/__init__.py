"""Loading the station with many light stand-ins for robots, on loopback."""
