"""JUnit XML: one test per case, with the gate's decisions as properties."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sureval_protocols import ConfigError, ReleaseAction, StoredComparison, StoredDiagnosis
from sureval_reporting._text import visible

from ._case_view import CaseView, case_view
from ._content import WITHHELD, Content
from ._figures import count_text, with_interval
from ._rules import rules_of
from ._subject import Decided, Subject, changed_ids, replicates_of, run_of, system_name
from ._tables import Figures
from ._verdict import Verdict, verdict_of

_CONTENT = Content(limit=2000)
_TAGS = {"failed": "failure", "error": "error", "not run": "error", "not needed": "skipped"}


def to_junit(subject: Subject) -> str:
    """A failed case is a `failure`, one without a verdict an `error`, one not needed `skipped`.

    A gate that blocks although no case failed adds a failing test, so the file is never green then.
    """
    if isinstance(subject, StoredDiagnosis):
        raise ConfigError("A diagnosis decides nothing, so it has no JUnit form. Name its run.")
    stored, verdict = run_of(subject), verdict_of(subject)
    name = f"sureval.{stored.suite.id}"
    root = Element("testsuites", name="sureval")
    suite = _add(
        root, "testsuite", name=name, timestamp=f"{stored.run.created_at:%Y-%m-%dT%H:%M:%S}"
    )
    _add_properties(_add(suite, "properties"), subject, verdict)
    broken = set(changed_ids(subject, "broken")) if isinstance(subject, StoredComparison) else ()
    counts: Counter[str | None] = Counter()
    seconds = 0.0
    for group in replicates_of(stored):
        view = case_view(group, _CONTENT if any(case.failed for case in group) else WITHHELD)
        took = (view.latency_ms or 0) / 1000
        seconds += took
        test = _add(suite, "testcase", classname=name, name=view.id, time=f"{took:.3f}")
        counts[tag := _TAGS.get(view.status)] += 1
        if tag:
            lead = "broken since the baseline: " if group[0].scenario.id in broken else ""
            _add(test, tag, _details(view), message=lead + _message(view))
    if verdict.action == ReleaseAction.BLOCK and not counts["failure"] + counts["error"]:
        test = _add(suite, "testcase", classname=name, name="release gate", time="0.000")
        _add(test, "failure", verdict.gate_line, message=verdict.sentence)
        counts["failure"] += 1
    worse = (f"Worse: {line}" for line in verdict.worse_slices)
    _add(suite, "system-out", "\n".join((verdict.sentence, *worse, *verdict.notes)))
    totals = {"tests": counts.total(), "failures": counts["failure"], "errors": counts["error"]}
    for element in (root, suite):
        element.attrib |= {key: str(count) for key, count in totals.items()}
        element.set("time", f"{seconds:.3f}")
    suite.set("skipped", str(counts["skipped"]))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add(parent: Element, tag: str, text: str = "", /, **attributes: str) -> Element:
    element = SubElement(parent, tag, {key: visible(value) for key, value in attributes.items()})
    element.text = visible(text)
    return element


def _add_properties(parent: Element, subject: Decided, verdict: Verdict) -> None:
    stored = run_of(subject)
    values = [("run", stored.run.id), ("system", system_name(stored))]
    values += [("gate", verdict.action or "none"), ("exit_code", str(verdict.exit_code))]
    values += [
        (f"rule.{rule.decision.rule_id}", f"{rule.decision.state}: {rule.cause}")
        for rule in rules_of(subject)
    ]
    kind = "change" if isinstance(subject, StoredComparison) else "metric"
    values += [
        (f"{kind}.{each.metric}", f"{with_interval(each)}; {count_text(each)}")
        for each in Figures(subject).metrics
    ]
    for name, value in values:
        _add(parent, "property", name=name, value=value)


def _message(view: CaseView) -> str:
    text = view.error or "; ".join(map(str, view.problems)) or view.status
    return text.partition("\n")[0][:300]


def _details(view: CaseView) -> str:
    fields = {"input": view.input, "expected": view.expected, "output": view.output}
    fields |= {"error": view.error, "replicates": view.replicates}
    lines = [f"{label}: {text}" for label, text in fields.items() if text is not None]
    return "\n".join((*lines, *map(str, view.problems)))
