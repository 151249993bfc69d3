"""Slow, obvious twins of the numerics. They take only plain data and priors from bard."""
