"""From estimates and rules to decisions, advice and a gate."""
