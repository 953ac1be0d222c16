"""Text Embeddings Inference classifiers as sureval judges."""
