"""The evaluators that need no model."""

from typing import TYPE_CHECKING

from sureval_protocols import lazy_exports

if TYPE_CHECKING:
    from ._custom import CustomEvaluator as CustomEvaluator, evaluator as evaluator
    from ._evaluators._canary import CanaryAbsent as CanaryAbsent
    from ._evaluators._json_schema import JsonSchema as JsonSchema
    from ._evaluators._matching import (
        Contains as Contains,
        ExactMatch as ExactMatch,
        NumericMatch as NumericMatch,
        TokenF1 as TokenF1,
    )
    from ._evaluators._predictive import (
        AbsoluteError as AbsoluteError,
        Brier as Brier,
        LogLoss as LogLoss,
        PredictiveCorrect as PredictiveCorrect,
        PredictivePrecision as PredictivePrecision,
        PredictiveRanking as PredictiveRanking,
        PredictiveRecall as PredictiveRecall,
    )
    from ._evaluators._regex import Regex as Regex
else:
    __getattr__, __dir__, __all__ = lazy_exports(__name__)
