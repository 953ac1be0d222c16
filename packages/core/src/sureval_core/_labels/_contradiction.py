"""Labels that contradict a validated judge stop it, whether or not anyone validates again."""

from contextlib import suppress

from sureval_protocols import ConfigError, EvaluatorStatus

from .._analysis import judge_bars, unmet_bars
from .._analysis.decide.trust import errs_more
from ._agreement import judge_trust
from ._matching import compared_outputs, measurement
from ._outputs import Outputs, Slot
from ._registry import registry_entry, save_entry


def stop_if_contradicted(outputs: Outputs) -> bool:
    """Measure the judge on the labels since its validation, if they show it erring more.

    The older labels are left out, since many of them would hide a fault that is new.
    """
    store, version = outputs.result.store, outputs.column.version
    with store.transaction(), suppress(ConfigError):
        entry = registry_entry(store, version)
        if not (version.judge and entry.status == EvaluatorStatus.VALIDATED and entry.agreement):
            return False
        old, known = entry.agreement, set(entry.agreement.label_ids)
        labels, compared = compared_outputs(store, version)
        if since := [one for one in compared if any(each.id not in known for each in one.labels)]:
            new = measurement(version, labels, since, old.confidence_level, judge_bars(None))
            found = judge_trust(new)
            if errs_more(found.table, judge_trust(old).table) and unmet_bars(
                found, judge_bars(None)
            ):
                save_entry(store, version, entry.model_copy(update={"agreement": new}))
                return True
    return False


def check_label(outputs: Outputs, at: Slot, passed: bool) -> None:
    """Only a label that differs from the verdict can contradict the judge."""
    if outputs.verdict(at) not in (None, passed):
        stop_if_contradicted(outputs)
