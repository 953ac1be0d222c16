"""Agent and conversation evaluators, and trajectory replay."""
