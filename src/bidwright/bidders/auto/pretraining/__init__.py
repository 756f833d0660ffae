"""Making the weights that `auto` ships with, from simulated markets alone."""
