"""Results of other evaluation tools as sureval runs."""

from typing import TYPE_CHECKING

from sureval_protocols import lazy_exports

if TYPE_CHECKING:
    from ._export import Export as Export, Importer as Importer
    from ._importing import ImportedScores as ImportedScores, import_scores as import_scores
    from ._rows import (
        Row as Row,
        Score as Score,
        id_from as id_from,
        number_repeats as number_repeats,
    )
else:
    __getattr__, __dir__, __all__ = lazy_exports(__name__)
