"""saspt's state array on its default grid, cut into a slow and a fast state at a given D."""

import sys

import numpy as np
from exchange import answer, read_points, timed
from saspt import RBME, StateArray


def main(path: str, divide: float) -> None:
    table, interval = read_points(path)

    def fit() -> tuple[np.ndarray, np.ndarray]:
        array = StateArray.from_detections(
            table.rename(columns={"particle": "trajectory"}),
            likelihood_type=RBME,
            pixel_size_um=1.0,
            frame_interval=interval,
            focal_depth=np.inf,  # No simulated particle leaves the focus.
            progress_bar=False,
        )
        return array.likelihood.diff_coefs, array.posterior_occs.sum(axis=1)

    (D, share), seconds = timed(fit)
    slow, fast = (
        float(np.exp(np.average(np.log(D), weights=share * side)))
        for side in (divide > D, divide <= D)
    )
    answer(cpu_s=seconds, slow_fraction=float(share[divide > D].sum()), slow_D=slow, fast_D=fast)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
