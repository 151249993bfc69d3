"""Run other packages on bard's tracks, in environments of their own.

`python -m benchmarks.peers` installs them under .peers/. BARD_PEERS and BARD_ANDI can name the
Python of other environments instead.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from bard.tracks import Tracks

FOLDER = Path(__file__).parent
HOME = FOLDER.parents[1] / ".peers"
# andi-datasets needs an older NumPy than the others accept.
REQUIREMENTS = {"BARD_PEERS": "requirements.txt", "BARD_ANDI": "requirements-andi.txt"}
VARIABLES = {
    "andi-datasets": "BARD_ANDI",
    **dict.fromkeys(["bayesmsd", "dynesty", "extrack", "saspt", "sdt-python"], "BARD_PEERS"),
}
# Idle BLAS threads spin, which would inflate CPU times.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
_VERSION = "import importlib.metadata as m, sys; print(m.version(sys.argv[1]))"


def installed_python(variable: str) -> Path:
    return HOME / Path(REQUIREMENTS[variable]).stem / "bin" / "python"


def python_of(peer: str) -> Path:
    return Path(os.environ.get(VARIABLES[peer]) or installed_python(VARIABLES[peer]))


def version(peer: str) -> str | None:
    """None where the peer is not installed."""
    if not python_of(peer).exists():
        return None
    asked = subprocess.run([python_of(peer), "-c", _VERSION, peer], capture_output=True, text=True)
    return asked.stdout.strip() or None


def skipped(peer: str) -> str | None:
    return None if version(peer) else f"skipped: {peer} is not installed"


def run_script(peer: str, *arguments: Any) -> Any:
    """The JSON on the last line that the peer's script prints."""
    script = FOLDER / f"run_{peer.split('-')[0]}.py"
    done = subprocess.run(
        [python_of(peer), script, *map(str, arguments)],
        env=os.environ | ONE_THREAD,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{peer} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def run_peer(peer: str, tracks: Tracks, *arguments: Any) -> dict[str, Any]:
    """The answers of the peer's public call, and its `cpu_s`, child processes included."""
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
        return run_script(peer, path, *arguments)
