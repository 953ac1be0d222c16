from pathlib import Path

import click

import sureval_core as core
import sureval_protocols as protocols
from sureval_reporting import views

from .. import _options
from .._delivery import Delivery
from .._workspace import Workspace


@click.command("compare")
@click.argument("names", metavar="CANDIDATE BASELINE", nargs=-1)
@click.option("--candidate", metavar="RUN|BUNDLE", help="The new version.")
@click.option("--baseline", metavar="RUN|BUNDLE", help="The version that it would replace.")
@_options.config
@_options.policy
@click.option("--criterion", "criteria", multiple=True, help="Compare only this. Repeatable.")
@click.option("--slices", is_flag=True, help="List every slice, not only the worst.")
@_options.as_json
@_options.summary
@_options.junit
@_options.base_policy
def command(
    workspace: Workspace,
    names: tuple[str, ...],
    candidate: str | None,
    baseline: str | None,
    policy_path: Path | None,
    criteria: tuple[str, ...],
    slices: bool,
    as_json: bool,
    summary: str | None,
    junit: Path | None,
    base_policy: Path | None,
) -> int:
    """Pair two stored runs: what broke, what was fixed, the verdict.

    For the last two runs: sureval compare latest latest~1
    """
    delivery = Delivery(as_json=as_json, summary=summary, junit=junit, base_policy=base_policy)
    if len(names) != [candidate, baseline].count(None):
        raise click.UsageError("Name two runs, the candidate first, such as `latest latest~1`.")
    unnamed = iter(names)
    sides = [workspace.run(next(unnamed) if n is None else n) for n in (candidate, baseline)]
    policy = workspace.policy(policy_path)
    if policy_path and policy and not policy.comparison_rules:
        raise protocols.ConfigError(
            f"{policy_path} has no comparison rule. Add one of kind superiority, non_inferiority "
            "or equivalence."
        )
    result = core.compare(sides[0], sides[1], policy, criteria=criteria)
    return delivery.deliver(
        result,
        policy=policy,
        json=lambda: result.comparison,
        text=lambda: views.print_report(result, all_slices=slices),
    )
