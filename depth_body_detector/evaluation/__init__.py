"""Metrics, reports and baselines."""
