version: 1
project: help-desk
dataset: data/questions.jsonl

system:
  name: help-desk
  rag:
    object: app:HelpDesk
    top_k: 1

evaluators:
  - type: contains
    criterion: correct
    field: answer
  - type: hit_rate
    k: 3
  - type: mrr
    k: 8
  - type: citation_validity

slices: [relevant_position]
