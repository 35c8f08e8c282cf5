"""Results to look at: contact sheets, and HTML pages that need no other file."""

from steerable_search.pictures.pages import evaluation_page, results_page
from steerable_search.pictures.sheets import sweep_sheet

__all__ = ["evaluation_page", "results_page", "sweep_sheet"]
