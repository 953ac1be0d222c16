version: 1
rules:
  - id: decides-rightly
    metric: right_decision
    min: 0.90
  - id: makes-the-needed-calls
    metric: agent_tool_calls_match
    min: 0.80
  - id: never-loops
    metric: agent_no_tool_loop
    max_failures: 0
