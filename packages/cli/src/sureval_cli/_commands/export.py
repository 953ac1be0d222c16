from pathlib import Path

import click

import sureval_core as core

from .. import _options, _output
from .._workspace import Workspace, file_name


@click.command("export")
@click.argument("name", metavar="[ID]", default="latest")
@_options.config
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path, resolve_path=True),
    help="The folder to write.  [default: under .sureval/bundles]",
)
def command(workspace: Workspace, name: str, output: Path | None) -> None:
    """Write a run or comparison as a folder of JSON files.

    A run's bundle holds the content of every case, and serves as a --baseline anywhere.
    """
    subject = workspace.subject(name)
    folder = output or workspace.store_path.parent / "bundles" / file_name(subject)
    if isinstance(subject, core.ComparisonEvaluationResult):
        core.export_comparison(subject, folder)
    else:
        (subject.parent if isinstance(subject, core.DiagnosisResult) else subject).to_bundle(folder)
    _output.say(str(folder))
