"""The built-in importers. Each module is an entry point in `sureval.importers`."""
