"""ExTrack's two-state fit, from its default starting values."""

import signal
import sys

from exchange import answer, read_points, timed
from extrack.tracking import param_fitting

PATIENCE_S = 100
"""Of CPU. On 10,000 tracks the fit can take many times as long."""


def give_up(*_: object) -> None:
    answer(cpu_s=PATIENCE_S, finished=False)
    sys.exit()


def main(path: str) -> None:
    table, interval = read_points(path)
    by_length = {
        str(length): rows[["x", "y"]].to_numpy().reshape(-1, length, 2)
        for length, rows in table.groupby(table.groupby("particle")["frame"].transform("size"))
    }
    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, PATIENCE_S)
    # No simulated particle leaves the field of view, so that has no bounds.
    fit, seconds = timed(lambda: param_fitting(by_length, interval, verbose=0, cell_dims=[]))
    found = fit.params.valuesdict()
    (slow, fraction), (fast, _) = sorted((found[f"D{k}"], found[f"F{k}"]) for k in (0, 1))
    answer(cpu_s=seconds, slow_fraction=fraction, slow_D=slow, fast_D=fast, finished=True)


if __name__ == "__main__":
    main(sys.argv[1])
