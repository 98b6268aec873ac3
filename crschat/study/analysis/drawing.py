"""The names under which the command line finds the report's drawing."""

from crschat.reporting.page import to_html
from crschat.reporting.terminal import print_summary
from crschat.study.analysis.report import REPORT

__all__ = ["REPORT", "print_summary", "to_html"]
