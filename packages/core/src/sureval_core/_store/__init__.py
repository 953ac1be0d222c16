"""The SQLite file that holds suites, results, runs and labels."""
