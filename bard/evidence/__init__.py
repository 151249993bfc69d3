"""Integration over the priors: P(d|M) and the summaries of P(w|d,M)."""
