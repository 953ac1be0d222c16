import pytest

from support.agents import call, case_of, result, trajectory
from sureval_protocols import ConfigError, load_plugin

TEAM = [call("a", agent="p"), result("a", agent="p"), call("b", agent="q")]


@pytest.mark.parametrize(
    ("kind", "name", "argument", "steps", "whole", "truncated"),
    [
        ("slices", "first_tool", None, TEAM, "a", "a"),
        ("slices", "first_tool", None, [], None, None),
        ("slices", "repeated_action", None, ["a", result("a"), "a"], "true", "true"),
        ("slices", "repeated_action", None, TEAM, "false", None),
        ("slices", "route", None, TEAM, "p>q", None),
        ("slices", "route", None, ["a"], None, None),
        ("slices", "trajectory_length", "2,3", TEAM, "le_3", None),
        ("slices", "trajectory_length", "1, 2", TEAM, "gt_2", None),
        ("slices", "tool_calls", "2,3", TEAM, "le_2", None),
        ("measures", "agent_steps", None, TEAM, 3, None),
        ("measures", "agent_tool_calls", None, TEAM, 2, None),
        ("measures", "agent_tool_calls", None, [], 0, None),
    ],
)
def test_values(kind, name, argument, steps, whole, truncated):
    reader = load_plugin(kind, name)(argument)
    assert reader.needs == ("agent_trajectory/v1",)
    assert reader.read(case_of(trajectory(*steps))) == whole
    assert reader.read(case_of(trajectory(*steps, truncated=True))) == truncated
    assert reader.read(case_of()) is None


@pytest.mark.parametrize("edges", [None, "", "0", "-1", "10,5", "5,5", "1.5", "five", "5,"])
def test_bad_edges_are_refused(edges):
    with pytest.raises(ConfigError, match="tool_calls:5,10"):
        load_plugin("slices", "tool_calls")(edges)


def test_a_slice_without_edges_takes_none():
    with pytest.raises(ConfigError, match="Write `route`"):
        load_plugin("slices", "route")("3")
