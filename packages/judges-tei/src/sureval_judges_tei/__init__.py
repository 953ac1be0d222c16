"""Text Embeddings Inference classifiers as sureval judges."""

from ._predict import TEI

__all__ = ["TEI"]
