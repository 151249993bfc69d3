"""Many tracks at once: fractions, pooling, drift and conditions."""
