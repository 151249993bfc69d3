"""The speed and memory of the default analysis, beside the peers'."""

import tempfile
from pathlib import Path
from typing import Any

import bard
from bard.tracks import Tracks
from benchmarks import peers
from benchmarks.mixture import standard_mixture
from benchmarks.peers.run_trackpy import power_laws
from benchmarks.reporting import main
from benchmarks.stopwatch import of_process, warm

EXAMPLE = Path(__file__).parents[1] / "data" / "example.csv"
_MANY = (
    "import bard; from benchmarks.mixture import standard_mixture as m; "
    "bard.analyze(m({}, 10, 0)[0])"
)


def beside_peer(tracks: Tracks, peer: str, peer_tracks: int | None = None) -> dict[str, Any]:
    """CPU times for all the tracks; the peer's is scaled up from its first `peer_tracks`."""
    ours, some = warm(lambda: bard.analyze(tracks)).cpu_s, tracks.select(slice(peer_tracks))
    if peer == "trackpy":
        theirs = warm(lambda: power_laws(some), 1).cpu_s
    elif reason := peers.skipped(peer):
        return {"bard_cpu_s": ours, "peer_cpu_s": reason}
    else:
        theirs = peers.run_peer(peer, some)["cpu_s"]
    theirs *= len(tracks) / len(some)
    return {"bard_cpu_s": ours, "peer_cpu_s": theirs, "times_as_fast": theirs / ours}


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
    many = 20_000 if quick else 1_000_000
    figures = {
        "sdt-python, 10,000 tracks of 50 points": beside_peer(tracks, "sdt-python"),
        "sdt-python, the same with 10% missing": beside_peer(gapped, "sdt-python"),
        "trackpy, 10,000 tracks of 50 points": beside_peer(
            tracks, "trackpy", 200 if quick else 500
        ),
        "bayesmsd, 1,000 tracks of 100 points": beside_peer(
            standard_mixture(1000, 100, 2)[0], "bayesmsd", 1 if quick else 4
        ),
        "two cores": two_cores(tracks),
        "one track of 100,000 points": {"wall_s": warm(lambda: bard.analyze(long), 1).wall_s},
        f"{many:,} tracks of 10 points": of_process("-c", _MANY.format(many))._asdict(),
    }
    return figures if quick else figures | {"the command on the example": command()}


if __name__ == "__main__":
    main(measure)
