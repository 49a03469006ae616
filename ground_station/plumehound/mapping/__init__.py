"""Formation mapping: a few robots find several drifting, spreading clouds and reconstruct the field."""
