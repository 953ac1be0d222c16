"""The HTTP client behind sureval's judges and HTTP systems."""
