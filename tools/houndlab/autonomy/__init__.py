"""The laptop's side of the robot's own search: its tables, their distillation, and studies of it."""
