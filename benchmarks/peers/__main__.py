"""Print the peers' CPU times on the standard mixture."""

import argparse

from benchmarks.mixture import standard_mixture
from benchmarks.peers import time_peer

parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
parser.add_argument("python", help="the interpreter of the peers' environment")
python = parser.parse_args().python

for missing in (0.0, 0.1):
    tracks, _ = standard_mixture(10_000, 50, seed=0, missing=missing)
    seconds = time_peer(python, "sdt", tracks)
    print(f"sdt-python, 10,000 tracks of 50 points, {missing:.0%} missing: {seconds:.2f} s")

tracks, _ = standard_mixture(4, 100, seed=0)
seconds = time_peer(python, "bayesmsd", tracks) / len(tracks)
print(f"bayesmsd, four evidences: {seconds:.2f} s per track of 100 points")
