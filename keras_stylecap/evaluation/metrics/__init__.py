"""Scores for accuracy and style."""
