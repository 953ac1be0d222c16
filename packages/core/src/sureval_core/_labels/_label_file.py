"""Writing the label file."""

import codecs
import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sureval_protocols import ConfigError, dump_json

from ._book import stored_labels
from ._cells import json_cell, name_cell, verdict_of
from ._table_rows import FilePath, numbered_rows
from ._worksheet import LabelTask, Worksheet

COLUMNS = (
    *("scenario_id", "input", "expected", "output", "passed", "labelled_by", "note"),
    *("run_id", "criterion", "purpose", "sample_seed", "sample_requested_size", "sample_index"),
    *("execution_id", "judge_passed"),
)
_JSON_LINES = (".jsonl", ".ndjson")


def export_labels(sheet: Worksheet, path: FilePath | None = None) -> Path:
    """Write a file for a person to fill in: CSV or, by its name, TSV or JSON Lines."""
    outputs = sheet.outputs
    criterion = re.sub(r"[^\w.-]", "_", outputs.criterion)[:100]
    target = Path(path or f"labels-{outputs.run_id[-8:].lower()}-{criterion}.csv")
    suffix = target.suffix.lower()
    if suffix and suffix not in (".csv", ".tsv", ".txt", *_JSON_LINES):
        raise ConfigError(f"{target}: a label file ends in .csv, .tsv or .jsonl.")
    _check_nothing_is_lost(sheet, target)
    # A file that cannot be written must not use up the run's first draw.
    with outputs.result.store.transaction():
        data = _content((_row(sheet, task) for task in sheet.begin()), suffix)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(data)
        except OSError as error:
            raise ConfigError(f"{target}: cannot be written: {error.strerror}.") from None
    return target


def _content(rows: Iterable[dict[str, Any]], suffix: str) -> bytes:
    if suffix in _JSON_LINES:
        return b"".join(dump_json(row) + b"\n" for row in rows)
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, delimiter="\t" if suffix == ".tsv" else ",")
    writer.writeheader()
    writer.writerows(map(_as_cells, rows))
    data = text.getvalue().encode()
    # Without the mark, Excel shows other scripts as garbage.
    return data if data.isascii() else codecs.BOM_UTF8 + data


def _row(sheet: Worksheet, task: LabelTask) -> dict[str, Any]:
    sample = sheet.sample
    return dict.fromkeys(COLUMNS) | {
        "scenario_id": task.scenario_id,
        "input": task.input,
        "expected": task.expected,
        "output": task.output,
        "run_id": sheet.outputs.run_id,
        "criterion": sheet.outputs.criterion,
        "purpose": sheet.purpose,
        "sample_seed": sample.seed if sample else None,
        "sample_requested_size": sample.requested_size if sample else None,
        "sample_index": task.at[1],
        "execution_id": task.execution_id,
        "judge_passed": task.judge_passed,
    }


def _as_cells(row: dict[str, Any]) -> dict[str, Any]:
    names = {column: name_cell(row[column]) for column in ("scenario_id", "criterion")}
    return row | names | {key: json_cell(row[key]) for key in ("input", "expected", "output")}


def _check_nothing_is_lost(sheet: Worksheet, target: Path) -> None:
    """Someone may have been filling in the file that is there."""
    if not target.is_file():
        return
    outputs = sheet.outputs
    stored = stored_labels(outputs.result.store, outputs.seen.suite_digest, outputs.criterion)
    recorded = {(label.execution_id, label.passed) for label, *_ in stored}
    try:
        rows = [row for _, row in numbered_rows(target, COLUMNS, ())]
        filled = {(row["execution_id"], verdict_of(row["passed"], "passed")) for row in rows}
        is_safe = all(verdict[1] is None or verdict in recorded for verdict in filled)
    except ConfigError:
        is_safe = False
    if not is_safe:
        raise ConfigError(
            f"{target} may hold verdicts that are not imported yet, so it was left as it is. "
            "Import it, delete it, or name another file with --out."
        )
