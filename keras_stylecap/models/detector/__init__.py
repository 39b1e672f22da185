"""Faster R-CNN with an attribute head."""
