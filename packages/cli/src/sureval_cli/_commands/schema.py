import click

from .. import _options, _output
from .._workspace import Workspace


@click.command("schema")
@click.argument("kind", type=click.Choice(["project", "policy"]), required=False)
@_options.config
def command(workspace: Workspace, kind: str | None) -> None:
    """Write the JSON Schemas that let an editor complete the files.

    Run it in a fresh clone, and after installing a plugin. With a kind, it prints that schema.
    """
    from .._scaffold import schema_text, write_schemas

    if kind:
        _output.write(schema_text(kind))
    else:
        for path in write_schemas(workspace.root):
            _output.say(str(path))
