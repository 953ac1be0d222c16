project: support-router
dataset: data/tickets.csv
system:
  name: router
  version: "1.0"
  callable: app:route_v1
evaluators:
  - type: exact_match
    criterion: right_queue
    field: queue
slices: [metadata.language]
predictive:
  label_field: queue
  expected_field: queue
