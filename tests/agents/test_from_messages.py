import pytest
from pydantic import BaseModel

from sureval_protocols import AgentTrajectory


def asks(*calls, content=None):
    tool_calls = [
        {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for call_id, name, arguments in calls
    ]
    return {"role": "assistant", "content": content, "tool_calls": tool_calls}


def answers(call_id, content):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def outline(messages):
    steps = AgentTrajectory.from_messages(messages).steps
    return [(step.kind, step.tool_name, step.arguments or step.result) for step in steps]


OPENAI = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Oslo or Rome?"},
    asks(("a", "weather", '{"in": "Oslo"}'), ("b", "weather", '{"in": "Rome"}'), content="Hm."),
    answers("b", "sun"),
    answers("a", "snow"),
    {"role": "assistant", "content": "Rome."},
]
ANTHROPIC = [
    {"role": "user", "content": [{"type": "text", "text": "Oslo or Rome?"}]},
    {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "Compare them.", "signature": "s"},
            {"type": "text", "text": "Hm."},
            {"type": "tool_use", "id": "a", "name": "weather", "input": {"in": "Oslo"}},
            {"type": "tool_use", "id": "b", "name": "weather", "input": {"in": "Rome"}},
        ],
    },
    {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": "b", "content": "sun"},
            {
                "type": "tool_result",
                "tool_use_id": "a",
                "content": [{"type": "text", "text": "snow"}],
            },
        ],
    },
    {"role": "assistant", "content": "Rome."},
]
RESPONSES = [
    {"role": "user", "content": [{"type": "input_text", "text": "Oslo or Rome?"}]},
    {"type": "reasoning", "summary": []},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hm."}]},
    {"type": "function_call", "call_id": "a", "name": "weather", "arguments": '{"in": "Oslo"}'},
    {"type": "function_call", "call_id": "b", "name": "weather", "arguments": '{"in": "Rome"}'},
    {"type": "function_call_output", "call_id": "b", "output": "sun"},
    {"type": "function_call_output", "call_id": "a", "output": "snow"},
    {"role": "assistant", "content": "Rome."},
]


@pytest.mark.parametrize("messages", [OPENAI, ANTHROPIC, RESPONSES])
def test_each_parallel_call_is_followed_by_its_own_result(messages):
    assert outline(messages) == [
        ("message", None, "Oslo or Rome?"),
        ("message", None, "Hm."),
        ("tool_call", "weather", {"in": "Oslo"}),
        ("tool_result", "weather", "snow"),
        ("tool_call", "weather", {"in": "Rome"}),
        ("tool_result", "weather", "sun"),
        ("final", None, "Rome."),
    ]
    built = AgentTrajectory.from_messages(messages, terminal_status="success")
    assert built.terminal_status == "success"
    assert [point.step_index for point in built.checkpoints] == [None, 4, 6]


def test_a_reused_id_is_kept_and_paired_by_position():
    messages = [
        asks(("x", "never_answered", "{}")),
        {"role": "user", "content": "Stop, do this instead."},
        asks(("x", "first", "{}"), ("x", "second", "{}")),
        answers("x", "1"),
        answers("x", "2"),
    ]
    steps = AgentTrajectory.from_messages(messages).steps
    results = [(s.call_id, s.tool_name, s.result) for s in steps if s.kind == "tool_result"]
    assert results == [("x", "first", "1"), ("x", "second", "2")]


def test_arguments_that_are_not_json_and_empty_results_are_kept():
    call, result = AgentTrajectory.from_messages(
        [asks(("a", "f", '{"id": ')), answers("a", "")]
    ).steps
    assert (call.arguments, result.result) == ('{"id": ', "")


def test_an_anthropic_error_result_sets_error():
    block = {"type": "tool_result", "tool_use_id": "a", "content": "No such city", "is_error": True}
    built = AgentTrajectory.from_messages([ANTHROPIC[1], {"role": "user", "content": [block]}])
    assert [step.error for step in built.steps] == [None, None, "No such city", None]


def test_the_older_function_call_form_and_custom_tools():
    custom = {"id": "c", "type": "custom", "custom": {"name": "sql", "input": "select 1"}}
    assert outline(
        [
            {"role": "assistant", "function_call": {"name": "f", "arguments": "[1]"}},
            {"role": "function", "name": "f", "content": "done"},
            {"role": "assistant", "tool_calls": [custom]},
        ]
    ) == [("tool_call", "f", [1]), ("tool_result", "f", "done"), ("tool_call", "sql", "select 1")]


def test_the_other_tools_of_the_responses_format():
    mcp = {"type": "mcp_call", "id": "m", "name": "pay", "arguments": '{"n": 1}', "error": "No"}
    items = [
        {"type": "mcp_list_tools", "id": "l", "tools": []},
        {"type": "web_search_call", "id": "w", "action": {"query": "q"}, "status": "completed"},
        {"type": "custom_tool_call", "id": "i", "call_id": "c", "name": "sql", "input": "1"},
        {"type": "shell_call", "call_id": "s", "action": {"commands": ["ls"]}},
        {"type": "shell_call_output", "call_id": "s", "output": [{"stdout": "a"}]},
        {"type": "custom_tool_call_output", "id": "o", "call_id": "c", "output": "one"},
        mcp,
    ]
    assert outline(items) == [
        ("tool_call", "web_search", {"query": "q"}),
        ("tool_result", "web_search", None),
        ("tool_call", "sql", "1"),
        ("tool_result", "sql", "one"),
        ("tool_call", "shell", {"commands": ["ls"]}),
        ("tool_result", "shell", [{"stdout": "a"}]),
        ("tool_call", "pay", {"n": 1}),
        ("tool_result", "pay", None),
    ]
    assert [step.error for step in AgentTrajectory.from_messages([mcp]).steps] == [None, "No"]


def test_message_objects_of_an_sdk_are_read_like_dicts():
    class Message(BaseModel):
        role: str
        content: str | None = None
        tool_calls: list | None = None
        tool_call_id: str | None = None

    assert outline([Message(**message) for message in OPENAI]) == outline(OPENAI)


@pytest.mark.parametrize(
    ("messages", "message"),
    [
        ({"messages": []}, "list of chat messages"),
        (["hello"], r"messages\[0\]: expected an object"),
        ([{"content": "hello"}], r"messages\[0\] lacks the key 'role'"),
        ([{"type": "item_reference", "id": "a"}], "the type 'item_reference'"),
        ([{"role": "model", "parts": []}], "'model' is not a role"),
        ([OPENAI[1], answers("a", "1")], r"messages\[1\]: no earlier call with the id 'a'"),
    ],
)
def test_a_malformed_transcript_names_the_message(messages, message):
    with pytest.raises(ValueError, match=message):
        AgentTrajectory.from_messages(messages)
