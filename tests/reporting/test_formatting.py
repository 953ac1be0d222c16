import json

import pytest

from support.reports import FIXTURES, case, column, report, styles
from sureval_reporting import render_numbers

REFERENCE = json.loads((FIXTURES / "formatting.json").read_text(encoding="utf-8"))
FORMATTERS = {
    "integer": render_numbers.default_render_number,
    "number": render_numbers.default_render_number,
    "percentage": render_numbers.default_render_percentage,
    "duration": render_numbers.default_render_duration,
    "number_diff": render_numbers.default_render_number_diff,
    "duration_diff": render_numbers.default_render_duration_diff,
}


@pytest.mark.parametrize("kind", FORMATTERS)
def test_default_formatters(kind):
    for row in REFERENCE[kind]:
        values = [row[key] for key in ("value", "old", "new") if key in row]
        numbers = [float(value) if isinstance(value, str) else value for value in values]
        assert FORMATTERS[kind](*numbers) == row["text"], row


@pytest.mark.parametrize("row", REFERENCE["diff_cell"], ids=lambda row: row["text"])
def test_diff_cells(row):
    kind = row["kind"]

    def side(value):
        if kind == "duration":
            return report(case(task_duration=value))
        return report(case(**{f"{kind}s": {} if value is None else {"k": value}}))

    options = {f"{kind}_configs": {"k": row["config"]}} if "config" in row else {}
    table = side(row["new"]).console_table(side(row["old"]), **options)
    header = "Duration" if kind == "duration" else f"{kind.title()}s"
    assert column(table, header)[0] == row["text"]
    colours = [style for style in styles(table, header) if style not in ("bold", "italic")]
    assert colours == ([row["style"]] if row["style"] else [])
