
# A rule that is not decided yet warns. Delete these two lines to make it block.
block_on: [FAIL]
warn_on: [INSUFFICIENT_EVIDENCE, MANUAL_REVIEW]
