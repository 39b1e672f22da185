"""A clear error when NLTK's data is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from keras_stylecap.core.errors import DataError


@contextmanager
def needing(package: str) -> Iterator[None]:
    """Wraps the call that loads an NLTK data package."""
    try:
        yield
    except LookupError as error:
        raise DataError(
            f"NLTK's {package} is missing. Run `python -m nltk.downloader {package}`, "
            "or point NLTK_DATA at a folder that has it."
        ) from error
