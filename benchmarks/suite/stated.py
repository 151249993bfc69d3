"""Every subject of the suite, with the targets that are stated for it."""

from typing import Any

from benchmarks.exactness import EXACT_MODELS
from benchmarks.suite.targets import Target as T

DATA = "BARD_TEST_DATA"
LINEAR = 1.25
"""How much the cost for each item may rise, over a tenfold size or more, and count as linear."""
_LEARNED = "standard mixture, learned priors > "
_TWO = "two Brownian populations > "


def _over_trackpy(score: str) -> Any:
    return lambda f: f["beside trackpy"]["bard"][score] / f["beside trackpy"]["trackpy"][score]


def _growth(figures: Any) -> float:
    *_, tenth, whole = [None, *figures["growth"].values()]
    return tenth and whole["µs per track"] / tenth["µs per track"]


def _beads_are_brownian(figures: Any) -> bool | None:
    beads = figures.get("beads in water")
    return beads and beads["commonest"] == "brownian"


def _run_and_rest(figures: Any) -> bool | None:
    kinds = {words.split()[0] for words in figures["real track"].values()}
    return None if kinds == {"skipped:"} else kinds > {"directed"}


def _accuracy_lost(figures: Any) -> float:
    return figures["ranking"]["right_from_truth"] - figures["ranking"]["right_from_movie"]


def _over_limit(column: str) -> Any:
    def worst(figures: Any) -> float | None:
        rows = [row for row in figures.values() if column in row]
        return max((row[column] / row["limit_us"] for row in rows), default=None)

    return worst


# fmt: off
TARGETS: dict[str, list[T]] = {
    "accuracy": [
        T("Best model right, 30 points", "30 points, exposure 100% > right", 0.63),
        T("Best model right, 100 points", "100 points, exposure 100% > right", 0.78),
        T("Calls above 0.95 that are wrong", "* exposure 100% > wrong_when_confident", most=0.05),
        T("Median D over truth, untold 10% exposure", "* exposure 10% > median_D_over_truth",
          0.95, 1.05, quick=True),
        T("Slow Brownian tracks ranked Brownian", "slow Brownian *", 0.75),
        T("Beads: Brownian is commonest", _beads_are_brownian, True, True, True, DATA),
        T("Beads: another model above 0.95", "beads * > confidently_other",
          most=0.05, quick=True, needs=DATA),
        T("Beads: median D, µm²/s", "beads * > median_D", 0.28, 0.46, True, DATA),
    ],
    "confusion": [],
    "classifier": [],
    "andi": [],
    "precision": [],
    "coverage": [
        T("Expected calibration error", "probabilities > *", most=0.02),
        T("95% intervals cover", "* > brownian_*|* > anomalous_*|* > directed_*|* > immobile_*",
          0.93, 0.97),
        T("The same, hard walls", "* > confined_*", 0.93, 0.99),
    ],
    "exactness": [
        T("Error in ln likelihood, exact kernels",
          "|".join(f"log-likelihood > {m} > worst" for m in EXACT_MODELS), most=1e-6, quick=True),
        T("The same, power laws up to 1,000 points", "* > alpha * > worst", most=0.05),
        T("Tracks with ln evidence within 0.05", "ln evidence* > all > within 0.05", 0.99),
        T("Worst error in ln evidence", "ln evidence* > all > worst", most=0.3),
        T("Error in log10 evidence, Krog et al.", "*Krog* > worst",
          most=0.03, quick=True, needs=DATA),
    ],
    "sampling": [],
    "invariance": [
        T("Largest move of a probability", "*", most=1e-3, quick=True),
        T("Largest change with the workers", "* > workers", 0, 0, quick=True),
    ],
    "populations": [
        T("Brownian fraction, 10 points", "Brownian, 10 points > fraction", 0.9, quick=True),
        T("Top of its interval, smaller steps", "the same, steps * > hi", 0.95, quick=True),
        T("Anomalous fraction, 30 points", "subdiffusive, * > fraction", 0.8, quick=True),
        T("95% intervals cover the fractions", "varied mixtures > covered", 0.88),
        T("Error of a fraction, standard mixture", _LEARNED + "worst error *",
          most=0.08, quick=True),
        T("Best model right, learned priors", _LEARNED + "right", 0.82),
        T("Calls above 0.95 that are wrong", _LEARNED + "wrong when *", most=0.05, quick=True),
        T("Two populations: error of the slow fraction", _TWO + "slow fraction",
          most=0.03, quick=True),
        T("Two populations: relative error of each D", _TWO + "*relative", most=0.1, quick=True),
        T("Beads: Brownian fraction", "* > beads in water > Brownian", 0.8, quick=True, needs=DATA),
        T("Halo-Sox2: a slow and a fast fraction", "*Sox2 > slow*|*Sox2 > fast*",
          0.1, quick=True, needs=DATA),
        T("HaloTag-NLS: fast fraction", "*NLS > fast*", 0.5, quick=True, needs=DATA),
    ],
    "scaling": [
        T("CPU time over saspt's", "10,000 * > saspt > bard's share*", most=0.1, needs="saspt"),
        T("CPU time over ExTrack's", "10,000 * > extrack > bard's share*",
          most=0.1, needs="extrack"),
        T("Time for each track, a million over 100,000", _growth, most=LINEAR),
        T("Memory for a million tracks, GB", "growth > 1,000,000 * > peak_gb", most=4),
    ],
    "conditions": [
        T("Like conditions called different", "alike* > anything", most=0.07),
        T("A halved fraction found", "* halved > * fraction", 0.8),
    ],
    "checks": [
        T("Flagged, of tracks that follow a model", "tracks that follow * > flagged", most=0.02),
        T("Flagged, with a tenfold change of D or a jump", "* tenfold > flagged|* > jump > flagged",
          0.85),
        T("Drift of the beads reported", "beads with_drift > reported", True, True, True, DATA),
    ],
    "switching": [
        T("One change, found within 5 frames", "one change, found *", 0.85),
        T("Tracks of the standard mixture split", "standard mixture, share split > *", most=0.03),
        T("Runs and pauses: frames right", "* > right_by_motion", 0.9),
        T("Runs and pauses: speed over truth", "* > speed_over_true", 0.9, 1.1),
        T("Real track: a directed stretch and another", _run_and_rest, True, True, True, DATA),
        T("CPU ms for 200 points", "CPU ms for a track *", most=30),
        T("Growth to 100,000 points, over N log N", "* > growth over N log N", most=1),
    ],
    "movies": [
        T("Error over the Cramér-Rao bound", "* > error_over_bound > *", most=1.2),
        T("Reported precision over the real error", "* > reported_over_real > *", 0.75, 1.25),
        T("Recall over trackpy's", _over_trackpy("recall"), 1),
        T("Error over trackpy's", _over_trackpy("error_px"), most=1),
        T("Wrong links over trackpy's", _over_trackpy("wrong_links"), most=1),
        T("Number of tracks over trackpy's", _over_trackpy("tracks"), most=1),
        T("Pieces of a track over trackpy's", _over_trackpy("pieces_per_particle"), most=1),
        T("Precision", "beside trackpy > bard > precision", 0.99),
        T("Times as fast on two cores as trackpy on one", "* > trackpy's CPU time *", 2),
        T("Accuracy lost from movie to ranking", _accuracy_lost, -0.05, 0.05),
        T("Median D over truth", "ranking > median_D_over_truth", 0.9, 1.1),
        T("Real movies: tracks found", "*.tif* > tracks", 1, quick=True, needs=DATA),
        T("Memory for a 2 GB movie, GB", "large movie > peak_gb", most=1),
    ],
    "speed": [
        T("Times as fast as sdt-python", "sdt-python, 10,000 * > times_as_fast",
          2, quick=True, needs="sdt-python"),
        T("The same, 10% of frames missing", "sdt-python, the same * > times_as_fast",
          1, quick=True, needs="sdt-python"),
        T("Times as fast as bayesmsd", "bayesmsd* > times_as_fast", 10_000, needs="bayesmsd"),
        T("Gain from a second core", "two cores > gain", 1.7, quick=True),
        T("One track of 100,000 points, s", "one track of * > wall_s", most=5, quick=True),
        T("Memory for a million tracks, GB", "1,000,000 * > peak_gb", most=2),
        T("The command on the example, s", "* > later_wall_s", most=3),
        T("The same, compiling, s", "* > first_wall_s", most=45),
    ],
    "throughput": [
        T("CPU time for a point over its limit, large inputs", _over_limit("large_us"), most=1),
        T("The same, small inputs", _over_limit("small_us"), most=1),
        T("The same, through the command", _over_limit("command_us"), most=1),
    ],
    "reading": [
        T("Time for 5 million rows over pandas'", "5,000,000 rows * > *_ratio", most=1.5),
        T("Time and memory for ten times the size", "*_growth", most=10 * LINEAR),
    ],
    "batches": [
        T("Time for 1,000 files over one file's", "1,000 files * > wall_ratio", most=3),
    ],
    "report": [
        T("Size for 100,000 tracks, MB", "100,000 * > megabytes", most=15),
        T("Written in, s", "100,000 * > written_wall_s", most=10),
        T("Usable in, s", "* > usable_wall_s", most=3, needs="Chromium"),
        T("Added to the command on the example, s", "the example > wall_s", most=2, quick=True),
    ],
}
# fmt: on

TIMED = ("switching", "movies", "speed", "throughput", "reading", "batches", "report")
"""These have the machine to themselves. The others run side by side."""
SLOWEST = ("conditions", "exactness", "scaling", "populations", "coverage")
"""These start first, so that the cores finish together."""
