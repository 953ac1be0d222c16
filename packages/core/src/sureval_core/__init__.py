"""Suites, systems, the runner, the store, metrics and release policies of sureval."""

from typing import TYPE_CHECKING

from sureval_protocols import lazy_exports

if TYPE_CHECKING:
    from ._files import (
        fold_key as fold_key,
        is_table as is_table,
        read_rows as read_rows,
        read_table as read_table,
        read_yaml as read_yaml,
    )
else:
    __getattr__, __dir__, __all__ = lazy_exports(__name__)
