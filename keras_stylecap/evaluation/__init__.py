"""Scoring any captioner's results against references."""
