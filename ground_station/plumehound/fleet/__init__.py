"""The station's side of the links: broker, transport, and what it knows of each robot."""
