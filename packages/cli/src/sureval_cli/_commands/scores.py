import click

from .._scores_import import import_scores
from .._scores_judge import judge


@click.group("scores")
def command() -> None:
    """Work with scores and verdicts from other tools."""


command.add_command(import_scores)
command.add_command(judge)
