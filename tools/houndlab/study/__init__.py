"""Monte Carlo sweeps over a user's own mission."""
