"""From per-case numbers to estimates with intervals."""
