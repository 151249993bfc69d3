"""P(d|w,M): the camera, the exact kernel and the MSD-curve kernel."""
