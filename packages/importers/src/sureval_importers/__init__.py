"""Results of other evaluation tools as sureval runs."""
