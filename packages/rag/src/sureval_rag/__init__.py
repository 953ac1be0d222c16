"""Staged RAG systems, retrieval metrics and diagnosis for sureval."""
