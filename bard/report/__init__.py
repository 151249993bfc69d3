"""report.html: one page that opens offline, for an analysis or for a comparison."""

from bard.report.analysis import analysis_report, stored_report
from bard.report.comparison import comparison_report

__all__ = ["analysis_report", "comparison_report", "stored_report"]
