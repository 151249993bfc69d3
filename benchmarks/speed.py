"""The speed and memory of the default analysis, beside the peers'.

Set BARD_PEERS to the Python of an environment with benchmarks/peers/requirements.txt.
"""

import os
import tempfile
from pathlib import Path
from typing import Any

import bard
from bard.tracks import Tracks
from benchmarks.mixture import standard_mixture
from benchmarks.peers import time_peer
from benchmarks.reporting import main
from benchmarks.stopwatch import of_process, warm

EXAMPLE = Path(__file__).parents[1] / "data" / "example.csv"
_MANY = (
    "import bard; from benchmarks.mixture import standard_mixture as m; "
    "bard.analyze(m({}, 10, 0)[0])"
)


def beside_peer(tracks: Tracks, peer: str, peer_tracks: int | None = None) -> dict[str, Any]:
    """CPU times for all the tracks; the peer's is scaled up from its first `peer_tracks`."""
    figures: dict[str, Any] = {"bard_cpu_s": warm(lambda: bard.analyze(tracks)).cpu_s}
    if not (python := os.environ.get("BARD_PEERS")):
        return figures | {peer: "skipped: BARD_PEERS is not set"}
    some = tracks.select(slice(peer_tracks))
    seconds = time_peer(python, peer, some) * len(tracks) / len(some)
    return figures | {f"{peer}_cpu_s": seconds, "times_as_fast": seconds / figures["bard_cpu_s"]}


def two_cores(tracks: Tracks) -> dict[str, float]:
    one, two = (warm(lambda n=n: bard.analyze(tracks, workers=n)).wall_s for n in (1, 2))
    return {"one_wall_s": one, "two_wall_s": two, "gain": one / two}


def command() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["-m", "bard", "analyze", EXAMPLE, "--out", Path(folder, "out")]
        cache = {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
        first, *later = (of_process(*arguments, environment=cache).wall_s for _ in range(4))
    return {"first_wall_s": first, "later_wall_s": min(later)}


def measure(quick: bool = False) -> dict[str, Any]:
    tracks, gapped = (standard_mixture(10_000, 50, 1, missing=share)[0] for share in (0.0, 0.1))
    long = bard.simulate("anomalous", 1, 100_000, seed=1)
    many = 100_000 if quick else 1_000_000
    figures = {
        "10,000 tracks of 50 points": beside_peer(tracks, "sdt"),
        "the same, 10% of frames missing": beside_peer(gapped, "sdt"),
        "two cores": two_cores(tracks),
        "1,000 tracks of 100 points": beside_peer(standard_mixture(1000, 100, 2)[0], "bayesmsd", 2),
        "one track of 100,000 points": {"wall_s": warm(lambda: bard.analyze(long), 1).wall_s},
        f"{many:,} tracks of 10 points": of_process("-c", _MANY.format(many))._asdict(),
    }
    return figures if quick else figures | {"the command on the example": command()}


if __name__ == "__main__":
    main(measure)
