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

    @classmethod
    def raise_if_among(cls, results: Sequence[Any]) -> None:
        if failures := [str(result) for result in results if isinstance(result, cls)]:
            summary = cls("\n".join(failures))
            summary.results = results
            raise summary


class ServerError(StylecapError):
    """TF Serving cannot be reached, lacks the model, or did not answer in time."""


class ServerBusyError(ServerError):
    """The server turned a sound request away, and may take it later."""


class DataError(StylecapError, ValueError):
    """A data set, cache, checkpoint or preset cannot be used."""
