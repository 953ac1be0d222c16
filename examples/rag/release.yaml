version: 1
rules:
  - id: answers-correctly
    metric: correct
    min: 0.65
  - id: cites-what-it-read
    metric: citations_valid
    max_failures: 0
