"""Fetching an encoder's files from Hugging Face."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import WeakFileLock
from safetensors import SafetensorError, safe_open

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.partial_download import fetch_tensors

_WEIGHTS = "model.safetensors"

logger = logging.getLogger(__name__)


def download(name: str, filename: str, revision: str | None) -> Path:
    """The file in the hub's cache. One that is already there needs no network.

    With no `revision`, it is of the commit that was the newest at the first download.
    """
    if isinstance(cached := try_to_load_from_cache(name, filename, revision=revision), str):
        return _checked(Path(cached))
    with _naming_the_cause(name, filename, _cache()):
        path = _fetch(name, filename, revision)
    return _checked(path)


def download_tensors(name: str, revision: str | None, prefix: str) -> Path:
    """A file with at least those of a model's weights whose names begin with `prefix`."""
    path = asset(name, revision, f"{prefix}safetensors")
    if path.exists():
        return _checked(path)
    if revision and not isinstance(try_to_load_from_cache(name, _WEIGHTS, revision=revision), str):
        with _naming_the_cause(name, _WEIGHTS, path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
            url, _ = _located(name, _WEIGHTS, revision, f"part of {_WEIGHTS}")
            is_fetched = fetch_tensors(url, prefix, path)
        if is_fetched:
            return _checked(path)
    return download(name, _WEIGHTS, revision)


def asset(name: str, revision: str | None, filename: str) -> Path:
    """Where to keep what is made from a model's files. It moves with HF_HOME, as they do."""
    root = Path(constants.HF_ASSETS_CACHE).expanduser() / "keras_stylecap"
    return root / name.replace("/", "--") / str(revision) / filename


def newest_commit(name: str) -> str:
    """As of the first download."""
    return download(name, "config.json", None).parent.name


def damaged(path: Path, cause: str) -> DataError:
    # `path` is a link. Deleted alone, it would be made again to the same bytes.
    return DataError(
        f"The downloaded {path} is damaged ({cause}). Delete {path.resolve()} and run again."
    )


def _checked(path: Path) -> Path:
    try:
        if path.suffix == ".safetensors":
            safe_open(path, "numpy")  # Checks the header, and the file's length against it.
        elif path.suffix == ".json":
            json.loads(path.read_bytes())
    except (SafetensorError, ValueError) as error:
        raise damaged(path, str(error)) from error
    return path


def _located(name: str, filename: str, revision: str | None, what: str) -> tuple[str, str | None]:
    """The address and the ETag. A download would wait a minute for each answer, and hide why."""
    if not constants.HF_HUB_OFFLINE:
        logger.warning("Downloading %s of %s from %s.", what, name, constants.ENDPOINT)
    url, timeout = hf_hub_url(name, filename, revision=revision), constants.HF_HUB_ETAG_TIMEOUT
    return url, get_hf_file_metadata(url, timeout=timeout, retry_on_errors=True).etag


def _fetch(name: str, filename: str, revision: str | None) -> Path:
    cache, folder = _cache(), repo_folder_name(repo_id=name, repo_type="model")
    locks = cache / ".locks" / folder
    locks.mkdir(parents=True, exist_ok=True)
    _, etag = _located(name, filename, revision, filename)
    # A download holds this lock while it lives, so any parts are those of a killed one.
    for part in (cache / folder / "blobs").glob(f"{etag}*.incomplete"):
        with WeakFileLock(locks / f"{etag}.lock"):
            part.unlink(missing_ok=True)
    return Path(hf_hub_download(name, filename, revision=revision))


@contextmanager
def _naming_the_cause(name: str, filename: str, folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's and its HTTP client's errors share no base.
        cause = _cause(error, folder)
        raise DataError(f"Cannot download {filename} of {name}: {cause}.") from error


def _cause(error: BaseException, folder: Path) -> str:
    if isinstance(error, LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, OfflineModeIsEnabled):
        return f"it is not in {_cache()}, and HF_HUB_OFFLINE turns downloads off"
    if isinstance(error, HfHubHTTPError):
        answer = error.response
        status = f"{answer.status_code} {answer.reason_phrase}"
        detail = f" ({error.server_message})" if error.server_message else ""
        return f"{constants.ENDPOINT} answered {status}{detail}"
    if isinstance(error, OSError) and error.strerror:
        return f"cannot write to {folder} ({error.strerror}). Set HF_HOME to another folder"
    return f"{constants.ENDPOINT} failed with {type(error).__name__} ({error})"


def _cache() -> Path:
    return Path(constants.HF_HUB_CACHE).expanduser()
