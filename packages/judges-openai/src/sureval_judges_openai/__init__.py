"""OpenAI and OpenAI-compatible servers as sureval judges."""
