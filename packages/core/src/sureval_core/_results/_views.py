"""Showing a result. The renderers are plugins, so core does not import them."""

import os
from pathlib import Path

from sureval_protocols import load_plugin


class Viewable:
    def print(self, *, stderr: bool = False) -> None:
        """Write the terminal report."""
        load_plugin("renderers", "terminal")(self, stderr=stderr)

    def to_html(
        self, path: str | os.PathLike[str] | None = None, *, include_content: bool = False
    ) -> str:
        """One self-contained page. Inputs, outputs and judges' text are in it only on request."""
        page: str = load_plugin("renderers", "html")(self, include_content=include_content)
        if path is not None:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(page, encoding="utf-8")
        return page

    def _repr_html_(self) -> str:
        frame: str = load_plugin("renderers", "notebook")(self)
        return frame
