"""The HTML report: one file that holds its own data, style and scripts."""

from nocsim.report.web.page import render_page

__all__ = ["render_page"]
