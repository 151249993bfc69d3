"""Results and tracks as files: written whole or not at all, and never over a user's own.

docs/stored-results.md defines the format.
"""

from bard.storage.folders import OUTPUTS, check_file, check_folder
from bard.storage.publishing import publishing, save_result
from bard.storage.sheets import labelled_positions, save_table
from bard.storage.stored import Stored, load_result

__all__ = [
    "OUTPUTS",
    "Stored",
    "check_file",
    "check_folder",
    "labelled_positions",
    "load_result",
    "publishing",
    "save_result",
    "save_table",
]
