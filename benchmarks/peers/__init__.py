"""Time other packages on bard's tracks, in an environment of their own.

python -m venv peers && peers/bin/pip install -r benchmarks/peers/requirements.txt
BARD_PEERS=peers/bin/python python -m benchmarks.speed
"""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from bard.tracks import Tracks

SCRIPTS = {"sdt": "run_sdt.py", "bayesmsd": "run_bayesmsd.py"}
# Idle BLAS threads spin, which would inflate the peer's CPU time.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def time_peer(python: str | Path, name: str, tracks: Tracks) -> float:
    """CPU seconds of the peer's warm public call on all the tracks, child processes included."""
    if name not in SCRIPTS:
        raise ValueError(f"no peer named {name!r}: choose from {', '.join(SCRIPTS)}")
    (recording,) = tracks.recordings
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tracks.npz")
        np.savez(
            path,
            positions=tracks.positions,
            frame=tracks.frame,
            offsets=tracks.offsets,
            frame_interval=recording.frame_interval,
        )
        output = subprocess.check_output(
            [python, Path(__file__).with_name(SCRIPTS[name]), path],
            env=os.environ | _ONE_THREAD,
            text=True,
        )
    return float(output.split()[-1])
