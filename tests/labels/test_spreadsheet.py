"""Label files that LibreOffice Calc 7.4 opened, kept as a workbook, and saved as CSV again.

It was set to detect dates and numbers and to evaluate formulas, in English and in German.
"""

import re
from pathlib import Path

import pytest

import sureval
from support.labelling import judged, read_csv, validate
from sureval_core._labels import _draws

IDS = [
    *("c1", "7", "007", "1.10", "1e5", "2024-01-02", "MARCH1", "true", "=1+1", "-x", "@a", "'q"),
    *("12345678901234567890", "a,b;c", "日本", "3f2a-9b", "1/2", "12:30", "5%"),
]
FIXTURES = Path(__file__).parents[1] / "fixtures" / "labels"


@pytest.mark.parametrize("name", ["calc-english.csv", "calc-german.csv"])
def test_a_file_comes_back_from_calc(name, monkeypatch):
    monkeypatch.setattr(_draws, "default_seed", lambda *_: 980308439)
    result = judged(
        [{"id": i, "input": f"{'good' if n % 3 else 'bad'} é"} for n, i in enumerate(IDS)]
    )
    exported = sureval.export_labels(sureval.select_outputs(result, "right", sample=50))
    assert exported.read_bytes().startswith(b"\xef\xbb\xbf")
    # The ids that Calc was given are the ones that are exported today.
    given = [row["scenario_id"] for row in read_csv(FIXTURES / "calc-english.csv")]
    assert sorted(given) == sorted(row["scenario_id"] for row in read_csv(exported))

    executions = [case.execution.id for case in result.cases()]
    text = (FIXTURES / name).read_text(encoding="utf-8")
    text = re.sub(r"run_\w{26}", result.run.id, text)
    text = re.sub(r"exe_1(\w{8})", lambda match: executions[int(match[1], 16) - 1], text)
    Path(name).write_text(text, encoding="utf-8")
    assert sureval.import_labels(name, by="ana").measurement == len(IDS)
    assert validate(result).agreement.agreements == len(IDS)
