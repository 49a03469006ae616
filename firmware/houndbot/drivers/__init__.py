"""One file for each device, with a class `Driver(wiring, config)`. Only those in use are flashed."""
