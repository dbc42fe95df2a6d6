"""Validation, comparison and tuning. Returns typed results; prints and draws nothing."""
