"""Errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Sequence
from typing import Any


class StylecapError(Exception):
    """Base of every error whose message is written for the user."""


class UsageError(StylecapError, ValueError):
    """An argument or setting is unknown or out of range."""


class PhotoError(StylecapError, ValueError):
    """A photo cannot be read, or was found no caption that keeps the constraints.

    When it was one of a list, `results` has an item for each photo: its captions, or its error.
    """

    results: Sequence[Any] = ()


class ServerError(StylecapError):
    """TF Serving cannot be reached, lacks the model, or did not answer in time."""


class DataError(StylecapError, ValueError):
    """A data set, cache, checkpoint or preset cannot be used."""
