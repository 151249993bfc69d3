"""The cost of the population: beside saspt and ExTrack, and up to a million tracks."""

import tempfile
from pathlib import Path
from typing import Any

import bard
from bard.tracks import Tracks
from benchmarks import peers
from benchmarks.populations import two_speeds
from benchmarks.reporting import main
from benchmarks.stopwatch import of_process, warm

TRUTH = {"slow_fraction": 0.4, "slow_D": 0.02, "fast_D": 0.5}
DIVIDE = 0.1
"""The D between the slow and the fast state, for saspt's spectrum."""
_TIMED = """
import pathlib, sys, time, bard
from benchmarks.populations import two_speeds
bard.population(bard.analyze(two_speeds(300, 0)))
tracks = two_speeds(int(sys.argv[1]), 0)
start = time.process_time()
bard.population(bard.analyze(tracks))
pathlib.Path(sys.argv[2]).write_text(str(time.process_time() - start))
"""


def beside_peers(tracks: Tracks) -> dict[str, Any]:
    """bard's time includes learning the camera and ranking every track."""
    found = []
    seconds = warm(lambda: found.append(bard.population(bard.analyze(tracks)).peaks), 2).cpu_s
    slow, fast = (peak for _, peak in found[0].nlargest(2, "fraction").sort_values("D").iterrows())
    ours = {"slow_fraction": slow["fraction"], "slow_D": slow["D"], "fast_D": fast["D"]}
    figures = {"truth": TRUTH, "bard": ours | {"cpu_s": seconds}}
    for name in ("saspt", "extrack"):
        if reason := peers.skipped(name):
            figures[name] = reason
        else:
            theirs = peers.run_peer(name, tracks, DIVIDE)
            figures[name] = theirs | {"bard's share of that time": seconds / theirs["cpu_s"]}
    return figures


def cost(n_tracks: int) -> dict[str, float]:
    """In a process of its own, whose peak memory includes simulating the tracks."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "seconds")
        peak = of_process("-c", _TIMED, n_tracks, path).peak_gb
        seconds = float(path.read_text())
    return {"cpu_s": seconds, "µs per track": 1e6 * seconds / n_tracks, "peak_gb": peak}


def measure(quick: bool = False) -> dict[str, Any]:
    sizes = [2000] if quick else [10_000, 100_000, 1_000_000]
    growth = {f"{n:,} tracks": cost(n) for n in sizes}
    # Neither peer models motion blur, so these tracks have none. bard is not told so.
    tracks = two_speeds(200 if quick else 10_000, 0, exposure=0)
    return {f"{len(tracks):,} tracks": beside_peers(tracks), "growth": growth}


if __name__ == "__main__":
    main(measure)
