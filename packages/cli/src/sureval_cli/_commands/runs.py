import click

import sureval_core as core

from .. import _options, _screens
from .._workspace import Workspace


@click.command("runs")
@_options.config
@click.option("--limit", type=_options.COUNT, default=20, show_default=True, help="How many.")
def command(workspace: Workspace, limit: int) -> None:
    """List the stored runs, newest first."""
    has_store = workspace.store_path.exists()
    _screens.print_runs(core.list_runs(workspace.store, limit=limit) if has_store else [])
