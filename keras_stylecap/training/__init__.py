"""Configs, callbacks and checkpoints."""
