"""The simulated world. It shares no model with the estimators that it tests."""
