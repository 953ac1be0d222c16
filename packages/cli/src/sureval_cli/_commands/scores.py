import click

from .._scores_judge import judge


@click.group("scores")
def command() -> None:
    """Work with scores and verdicts from other tools."""


command.add_command(judge)
