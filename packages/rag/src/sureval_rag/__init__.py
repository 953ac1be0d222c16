"""Staged RAG systems, retrieval metrics, and experiments that find the stage that failed."""

from typing import TYPE_CHECKING

from sureval_protocols import lazy_exports

if TYPE_CHECKING:
    from ._citations import CitationValidity as CitationValidity
    from ._declare import rag_system as rag_system
    from ._diagnosis.diagnose import (
        adiagnose as adiagnose,
        diagnose as diagnose,
        diagnose_job as diagnose_job,
    )
    from ._diagnosis.result import InterventionResult as InterventionResult
    from ._ranking import MRR as MRR, NDCG as NDCG, HitRate as HitRate, Recall as Recall
else:
    __getattr__, __dir__, __all__ = lazy_exports(__name__)
