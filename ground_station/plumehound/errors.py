class InputError(ValueError):
    """Something the user supplied is wrong. The message names the file, the place and the remedy."""
