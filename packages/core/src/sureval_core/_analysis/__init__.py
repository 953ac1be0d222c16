"""Estimating and deciding: observations, a plan and a policy in, records out. No I/O."""

from typing import TYPE_CHECKING

from sureval_protocols import lazy_exports

if TYPE_CHECKING:
    from ._loosenings import loosenings as loosenings
    from ._plan import AnalysisPlan as AnalysisPlan, MetricEntry as MetricEntry
    from ._policy import ReleasePolicy as ReleasePolicy, judge_bars as judge_bars
    from ._policy_file import PolicyFile as PolicyFile, load_policy as load_policy
    from ._rules import (
        DecisionRule as DecisionRule,
        EquivalenceRule as EquivalenceRule,
        IntervalThresholdRule as IntervalThresholdRule,
        NonInferiorityRule as NonInferiorityRule,
        ObservedCountRule as ObservedCountRule,
        SuperiorityRule as SuperiorityRule,
    )
else:
    __getattr__, __dir__, __all__ = lazy_exports(__name__)
