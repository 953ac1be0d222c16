"""Suites, systems, the runner, the store, metrics and release policies of sureval."""

from typing import TYPE_CHECKING

from sureval_protocols import lazy_exports

if TYPE_CHECKING:
    from ._analysis import (
        AnalysisPlan as AnalysisPlan,
        Decidable as Decidable,
        DecisionRule as DecisionRule,
        EquivalenceRule as EquivalenceRule,
        IntervalThresholdRule as IntervalThresholdRule,
        MetricEntry as MetricEntry,
        NonInferiorityRule as NonInferiorityRule,
        ObservedCountRule as ObservedCountRule,
        PolicyFile as PolicyFile,
        ReleasePolicy as ReleasePolicy,
        SuperiorityRule as SuperiorityRule,
        judge_bars as judge_bars,
        load_policy as load_policy,
        loosenings as loosenings,
        what_can_decide as what_can_decide,
        worst_exit_code as worst_exit_code,
    )
    from ._assertions import GateWarning as GateWarning, assert_gate as assert_gate
    from ._engine._caller import Callee as Callee
    from ._engine._engine import Engine as Engine
    from ._engine._job import Job as Job, Options as Options, prepare_job as prepare_job
    from ._engine._pipeline import run_job as run_job
    from ._engine._recorder import current_case as current_case
    from ._engine._stage import Produced as Produced, Stage as Stage
    from ._engine._threads import run_sync as run_sync
    from ._files import (
        fold_key as fold_key,
        is_table as is_table,
        read_rows as read_rows,
        read_table as read_table,
        read_yaml as read_yaml,
    )
    from ._fingerprint import Fingerprint as Fingerprint, Scope as Scope
    from ._labels._calibration import calibrate_evaluator as calibrate_evaluator
    from ._labels._importing import ImportedLabels as ImportedLabels, import_labels as import_labels
    from ._labels._keeping import (
        export_evaluator as export_evaluator,
        labelled_evidence as labelled_evidence,
    )
    from ._labels._label_file import export_labels as export_labels
    from ._labels._probing import probe_evaluator as probe_evaluator
    from ._labels._recording import record_label as record_label
    from ._labels._registry import (
        find_evaluator as find_evaluator,
        list_evaluators as list_evaluators,
        short_id as short_id,
    )
    from ._labels._rejudging import (
        labelled_outputs as labelled_outputs,
        try_evaluator as try_evaluator,
    )
    from ._labels._validation import (
        Assessment as Assessment,
        retire_evaluator as retire_evaluator,
        validate_evaluator as validate_evaluator,
    )
    from ._labels._verdict_pairs import (
        agreement_of_counts as agreement_of_counts,
        agreement_of_file as agreement_of_file,
    )
    from ._labels._worksheet import (
        LabelTask as LabelTask,
        Worksheet as Worksheet,
        guided_outputs as guided_outputs,
        select_outputs as select_outputs,
    )
    from ._observations import Executed as Executed
    from ._project._columns import ColumnChoice as ColumnChoice, choose_columns as choose_columns
    from ._project._evaluators import (
        build_evaluator as build_evaluator,
        load_pairwise_judge as load_pairwise_judge,
    )
    from ._project._evidence import (
        Evidence as Evidence,
        blocked_as_stale as blocked_as_stale,
        evidence_of as evidence_of,
    )
    from ._project._export import export_comparison as export_comparison
    from ._project._imports import import_object as import_object
    from ._project._json import (
        comparison_event as comparison_event,
        run_json as run_json,
        subject_json as subject_json,
    )
    from ._project._planning import (
        Undecided as Undecided,
        estimate_run as estimate_run,
        plan_suite as plan_suite,
        undecided_rules as undecided_rules,
    )
    from ._project._preference import Preference as Preference, judge_preference as judge_preference
    from ._project._preflight import Preflight as Preflight, check_project as check_project
    from ._project._project import (
        Project as Project,
        default_policy as default_policy,
        load_project as load_project,
    )
    from ._project._schemas import policy_schema as policy_schema, project_schema as project_schema
    from ._project._spending import (
        Quote as Quote,
        UsageTotals as UsageTotals,
        total_usage as total_usage,
        usage_by_month as usage_by_month,
    )
    from ._project._today import Stored as Stored, as_of_today as as_of_today
    from ._pruning._prune import Pruned as Pruned, prune_store as prune_store
    from ._results._comparison import (
        ComparisonEvaluationResult as ComparisonEvaluationResult,
        DiagnosisResult as DiagnosisResult,
        compare as compare,
        load_result as load_result,
    )
    from ._results._freshness import (
        changed_evaluators as changed_evaluators,
        system_changed as system_changed,
    )
    from ._results._json import verdict_json as verdict_json
    from ._results._outside import OutsideScores as OutsideScores, store_scores as store_scores
    from ._results._run import EvaluationResult as EvaluationResult, load_run as load_run
    from ._results._trust import trust_in as trust_in
    from ._root import project_root as project_root, store_path as store_path
    from ._sdk import (
        aevaluate as aevaluate,
        aevaluate_comparison as aevaluate_comparison,
        evaluate as evaluate,
        evaluate_comparison as evaluate_comparison,
        rescore_job as rescore_job,
        run_against as run_against,
    )
    from ._secrets import Secrets as Secrets
    from ._settings import Budget as Budget, ConcurrencyConfig as ConcurrencyConfig, Price as Price
    from ._store._cache import cache_key as cache_key
    from ._store._catalog import (
        find_run as find_run,
        is_alias as is_alias,
        list_runs as list_runs,
        save_document as save_document,
    )
    from ._store._database import Store as Store, open_store as open_store
    from ._store._entries import Answer as Answer, read_answer as read_answer
    from ._store._space import (
        StoreSpace as StoreSpace,
        check_store as check_store,
        store_space as store_space,
    )
    from ._store._suites import Suite as Suite
    from ._systems._http import HttpSystem as HttpSystem
    from ._systems._recorded import RecordedSystem as RecordedSystem
    from ._systems._system import (
        FunctionSystem as FunctionSystem,
        Produce as Produce,
        System as System,
        as_system as as_system,
        system as system,
    )
    from ._workers._local import Workers as Workers
else:
    __getattr__, __dir__, __all__ = lazy_exports(__name__)
