"""Seeded, ordinary reports in their JSON form, with options to print them by."""

WORDS = [
    *["order", "parcel", "late", "a", "I", "refund", "invoice", "naïve", "日本語のテキスト", "🙂"],
    *["[red]", "[/bold]", "<b>", "x" * 34, "1,5", "two\nlines", "  ", "tab\there", "end\n"],
]
FLAGS = [
    "include_input",
    "include_metadata",
    "include_expected_output",
    "include_output",
    "include_durations",
    "include_total_duration",
    "include_removed_cases",
    "include_averages",
    "include_evaluator_failures",
    "include_reasons",
    "include_errors",
    "include_error_stacktrace",
    "include_analyses",
]
CONFIGS = {
    "input_config": {"value_formatter": "<{}>"},
    "output_config": {"diff_checker": None, "diff_style": "blue"},
    "label_configs": {"tone": {"value_formatter": "({})"}},
    "score_configs": {"quality": {"value_formatter": "{:.0%}", "diff_formatter": "{:+.2f}"}},
    "metric_configs": {"cost": {"diff_rtol": 0.5, "diff_increase_style": "blue"}},
    "duration_config": {"diff_formatter": None, "diff_atol": 0.01},
}


def options(rng):
    flags = {name: rng.random() < 0.6 for name in FLAGS if rng.random() < 0.6}
    return flags | {name: config for name, config in CONFIGS.items() if rng.random() < 0.15}


def report_and_baseline(rng):
    """The baseline, if there is one, holds the same cases, more of them, or none of them."""
    names = rng.sample(
        ["greet", "c2", "c10", "a long case name", "[b]", "naïve", "x"], rng.randint(0, 5)
    )
    repeats = rng.choice([1, 1, 1, 2])
    columns = [kind for kind in ("scores", "labels", "metrics", "assertions") if rng.random() < 0.8]
    new = _report(rng, "new", names, repeats, columns)
    kind = rng.choice(["alone", "alone", "same", "same", "same", "more", "other"])
    if kind == "alone":
        return new, None
    old_names = {"same": names[::-1], "more": [*names, "gone"], "other": ["gone"]}[kind]
    old = _report(rng, rng.choice(["old", "new"]), old_names, repeats, columns)
    # Keep some fields as they are in the new report, as a real change does.
    for case in old["cases"]:
        for twin in (twin for twin in new["cases"] if twin["name"] == case["name"]):
            case.update({field: twin[field] for field in twin if rng.random() < 0.4})
    return new, old


def _text(rng, most=8):
    return " ".join(rng.choices(WORDS, k=rng.randint(1, most)))


def _payload(rng):
    return rng.choice([None, "", 3, 2.5, _text(rng), _text(rng, 30), {"q": _text(rng, 3)}, [1, 2]])


def _number(rng):
    return rng.choice([0.0, 1.0, rng.random(), -rng.random(), 10 ** rng.uniform(-5, 5)])


def _some(rng, entries):
    return {
        key: entries[key] for key in rng.sample(list(entries), len(entries)) if rng.random() < 0.8
    }


def _results(rng, **values):
    return {
        name: {
            "name": name,
            "value": value,
            "reason": rng.choice([None, "", _text(rng)]),
            "source": {"name": name, "arguments": None},
        }
        for name, value in _some(rng, values).items()
    }


def _error(rng):
    return {
        "name": "Flaky",
        "error_message": rng.choice(["", _text(rng)]),
        "error_stacktrace": _text(rng),
        "source": {"name": "Flaky", "arguments": None},
    }


def _case(rng, name, source, columns):
    # With repeats, pydantic-evals orders the keys of its averages differently in each process.
    def keep(kind, entries):
        kept = dict(sorted(entries.items())[:1]) if source else entries
        return kept if kind in columns else {}

    scores = {"quality": _number(rng)} | ({} if source else {"stars": rng.randint(1, 5)})
    metrics = {"cost": _number(rng)} | ({} if source else {"tokens": rng.randint(0, 5000)})
    tone = "calm" if source else rng.choice(["calm", "curt", "[b]", ""])
    return {
        "name": name,
        **{field: _payload(rng) for field in ("inputs", "metadata", "expected_output", "output")},
        "attributes": {},
        "metrics": keep("metrics", _some(rng, metrics)),
        "scores": keep("scores", _results(rng, **scores)),
        "labels": keep("labels", _results(rng, tone=tone)),
        "assertions": keep(
            "assertions", _results(rng, ok=rng.random() < 0.7, short=rng.random() < 0.7)
        ),
        "task_duration": rng.choice([0.0, 10 ** rng.uniform(-7, 3)]),
        "total_duration": 10 ** rng.uniform(-4, 3),
        "source_case_name": source,
        "evaluator_failures": [_error(rng) for _ in range(2) if rng.random() < 0.07],
    }


def _analyses(rng):
    points = [{"x": 0, "y": 1, "threshold": 0.5, "precision": 1, "recall": 0.5}] * rng.randint(0, 2)
    curves = [{"name": _text(rng, 2), "points": points, "auc": rng.choice([None, rng.random()])}]
    analyses = [
        {
            "type": "confusion_matrix",
            "class_labels": ["a", _text(rng, 2)],
            "matrix": [[1, 2000], [0, 4]],
        },
        {
            "type": "scalar",
            "title": _text(rng, 2),
            "value": _number(rng),
            "unit": rng.choice([None, "%"]),
        },
        {"type": "precision_recall", "curves": curves},
        {"type": "line_plot", "title": "ROC", "x_label": "x", "y_label": "y", "curves": curves},
        {
            "type": "table",
            "title": _text(rng, 2),
            "columns": ["k", _text(rng, 2)],
            "rows": [[_text(rng), None], [1.5, True]],
        },
    ]
    return [analysis for analysis in analyses if rng.random() < 0.15]


def _report(rng, name, names, repeats, columns):
    metadata = {"model": rng.choice(["a", "b", None]), "prompt": _text(rng, 3), "seed": 1}
    return {
        "name": name,
        "cases": [
            _case(rng, f"{case} [{n}/{repeats}]", case, columns)
            if repeats > 1
            else _case(rng, case, None, columns)
            for case in names
            for n in range(1, repeats + 1)
        ],
        "analyses": _analyses(rng),
        "report_evaluator_failures": [_error(rng)] if rng.random() < 0.1 else [],
        "experiment_metadata": _some(rng, metadata) if rng.random() < 0.3 else None,
    }
