"""The sureval command."""
