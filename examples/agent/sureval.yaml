version: 1
project: returns-agent
dataset: data/cases.jsonl

system:
  name: returns-agent
  callable: app:agent
  version: "1"
  records: [agent_trajectory/v1]

evaluators:
  - type: exact_match
    criterion: right_decision
    field: decision
  - type: agent_tool_calls_match
  - type: agent_no_tool_loop
  - type: agent_max_steps
    max_steps: 10

metrics:
  - id: median_tool_calls
    type: quantile
    source: agent_tool_calls
    quantile: 0.5

slices: [metadata.category, "tool_calls:3"]
