"""Model judges for sureval."""
