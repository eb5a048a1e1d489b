"""Self-contained HTML pages. They need neither torch nor Ray."""

from raysearch.reporting.comparison_report import write_comparison_report
from raysearch.reporting.run_report import write_report

__all__ = ["write_comparison_report", "write_report"]
