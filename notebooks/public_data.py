"""The public files that the notebooks read. They belong to their authors, and are not in bard.

A file comes from the folder that BARD_TEST_DATA names, or else from its source, once. Set
BARD_OFFLINE=1 to download nothing.
"""

import os
from pathlib import Path
from typing import NamedTuple

import pooch

HOST = "https://raw.githubusercontent.com"
CACHE = pooch.os_cache("bard-public-data")
_KROG = "mlomholt/fbm/ba8a77ed07da54d71660a918746606a4b75884fb"


class Source(NamedTuple):
    revision: str
    """A repository and its commit."""
    path: str
    sha256: str


FILES = {
    "krog2018/subdiffusive_track.txt": Source(
        _KROG,
        "subdiffusive_data_and_results/subdiffusive_track.txt",
        "342bea5b4e467cf17cd6100daf9bdf7b3b2936420670e7ed944ebeb9b24d6e99",
    ),
    "krog2018/superdiffusive_track.txt": Source(
        _KROG,
        "superdiffusive_data_and_results/superdiffusive_track.txt",
        "b68108320ada825ee7f34ec0b21773dc16f1e3225b9225367168db5472ee5859",
    ),
    "quot_saspt_csv/saspt_halotag_nls_region_0.csv": Source(
        "alecheckert/saspt/ad0fa303d5000672ab88d16494e7587c366409d9",
        "examples/u2os_ht_nls_7.48ms/region_0_7ms_trajs.csv",
        "5af5013faa4fc469a899e74c8300ab459f5ccd54760f1406ff015601d8ec0d05",
    ),
    "spoton_mat/spoton_Sox2_cell01.mat": Source(
        "elifesciences-publications/spot-on/87c8b159beb26c306bc55beb536662f68217d68d",
        "SPTGUI/static/SPTGUI/sample/anders.mat",
        "f842f73cf16648cc531a1b42058a13fb14201eefcc7279af034d02172eee6ec9",
    ),
}

pooch.get_logger().setLevel("WARNING")  # Its notices would store the cache's path in a notebook.


def find(name: str) -> Path | None:
    """The path of one of `FILES`, checked against its hash; or None, after printing why."""
    source = FILES[name]
    address = f"{HOST}/{source.revision}/{source.path}"
    folder = os.environ.get("BARD_TEST_DATA")
    if folder and (path := Path(folder, name)).is_file():
        if pooch.file_hash(str(path)) == source.sha256:
            return path
        cause = "the copy in BARD_TEST_DATA is not the published file"
    elif os.environ.get("BARD_OFFLINE") == "1":
        cause = "BARD_OFFLINE is set"
    else:
        try:
            return Path(pooch.retrieve(address, source.sha256, Path(name).name, CACHE))
        except OSError as error:
            cause = f"the download failed ({type(error).__name__})"
        except ValueError:
            cause = "the download is not the published file"
    print(
        f"Missing {name}: {cause}. What needs it is skipped.\n"
        f"Save {address} under that name in a folder, and set BARD_TEST_DATA to the folder."
    )
    return None
