"""One self-contained HTML page for a run, a comparison, a diagnosis or an `EvaluationReport`."""

from ._render import to_html, to_notebook_html

__all__ = ["to_html", "to_notebook_html"]
