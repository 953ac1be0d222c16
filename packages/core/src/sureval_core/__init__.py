"""Suites, systems, the runner, the store, metrics and release policies of sureval."""

from typing import TYPE_CHECKING

from sureval_protocols import lazy_exports

if TYPE_CHECKING:
    pass
else:
    __getattr__, __dir__, __all__ = lazy_exports(__name__)
