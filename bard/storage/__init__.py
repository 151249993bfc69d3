"""Results and tracks as files: written whole or not at all, and never over a user's own.

docs/stored-results.md defines the format.
"""

from bard.storage.folders import OUTPUTS, check_file, check_folder
from bard.storage.publishing import amending, publishing, save_result, summarised
from bard.storage.sheets import labelled_positions, save_table
from bard.storage.stored import Stored, load_result, open_stored, read_summary

__all__ = [
    "OUTPUTS",
    "Stored",
    "amending",
    "check_file",
    "check_folder",
    "labelled_positions",
    "load_result",
    "open_stored",
    "publishing",
    "read_summary",
    "save_result",
    "save_table",
    "summarised",
]
