"""Fetching an encoder's files from Hugging Face."""

from pathlib import Path

from huggingface_hub import hf_hub_download

from keras_stylecap.core.errors import DataError


def download(name: str, filename: str, revision: str | None) -> Path:
    """The cached file. With a commit as `revision`, a cached file needs no network."""
    try:
        return Path(hf_hub_download(name, filename, revision=revision))
    except Exception as error:  # The hub's and its HTTP client's errors share no base.
        raise DataError(
            f"Cannot download {filename} of {name} from Hugging Face. "
            f"The first use needs a network. Cause: {error}"
        ) from error
