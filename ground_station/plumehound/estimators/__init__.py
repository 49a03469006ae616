"""Estimators for logged readings. `locating.locate` is the one way in."""
