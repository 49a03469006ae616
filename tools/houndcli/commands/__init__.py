"""One module for each command, with a function `register(app)`.

Import anything heavy inside the command's function: `--help` loads every module here.
"""
