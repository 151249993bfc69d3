"""ExTrack's two-state fit, started from half the true D of `two_speeds`."""

import io
import re
import signal
import sys
from contextlib import redirect_stdout, suppress

from exchange import answer, read_points, timed
from extrack.tracking import generate_params, param_fitting

CPU_S_PER_TRACK = 0.02
"""When the fit is stopped. Its last iterations can take many times as long."""


def give_up(*_: object) -> None:
    raise TimeoutError


def likeliest(log: str) -> dict[str, float]:
    """ExTrack prints the log-likelihood and the parameters at each evaluation."""
    _, line = max((float(m[1]), m[2]) for m in re.finditer(r"(?m)^(-?[\d.]+) (\[.*\])$", log))
    return {name: float(value) for name, value in re.findall(r"'(\w+) = ([^']+)'", line)}


def main(path: str) -> None:
    table, interval = read_points(path)
    by_length = {
        str(length): rows[["x", "y"]].to_numpy().reshape(-1, length, 2)
        for length, rows in table.groupby(table.groupby("particle")["frame"].transform("size"))
    }
    # Its default start has a D of 0, on a bound that the fit is slow to leave.
    start = generate_params(2, D_max=3, estimated_Ds=[0.01, 0.25])
    log = io.StringIO()

    def fit() -> bool:
        signal.signal(signal.SIGPROF, give_up)
        signal.setitimer(signal.ITIMER_PROF, CPU_S_PER_TRACK * table["particle"].nunique())
        with suppress(TimeoutError), redirect_stdout(log):
            # No simulated particle leaves the field of view, so that has no bounds.
            param_fitting(by_length, interval, start, verbose=1, cell_dims=[])
        left, _ = signal.setitimer(signal.ITIMER_PROF, 0)
        return left > 0

    finished, seconds = timed(fit)
    found = likeliest(log.getvalue())
    (slow, fraction), (fast, _) = sorted((found[f"D{k}"], found[f"F{k}"]) for k in (0, 1))
    answer(cpu_s=seconds, slow_fraction=fraction, slow_D=slow, fast_D=fast, finished=finished)


if __name__ == "__main__":
    main(sys.argv[1])
