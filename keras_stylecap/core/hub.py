"""Fetching an encoder's files from Hugging Face."""

import json
import logging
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

logger = logging.getLogger(__name__)


def download(name: str, filename: str, revision: str | None) -> Path:
    """The file in the hub's cache. One that is already there needs no network.

    With no `revision`, it is of the commit that was the newest at the first download.
    """
    cached = try_to_load_from_cache(name, filename, revision=revision)
    try:
        path = Path(cached) if isinstance(cached, str) else _fetch(name, filename, revision)
    except Exception as error:  # The hub's and its HTTP client's errors share no base.
        raise DataError(f"Cannot download {filename} of {name}: {_cause(error)}.") from error
    try:
        if path.suffix == ".safetensors":
            safe_open(path, "numpy")  # Checks the header, and the file's length against it.
        elif path.suffix == ".json":
            json.loads(path.read_bytes())
    except (SafetensorError, ValueError) as error:
        raise damaged(path, str(error)) from error
    return path


def newest_commit(name: str) -> str:
    """As of the first download."""
    return download(name, "config.json", None).parent.name


def damaged(path: Path, cause: str) -> DataError:
    # `path` is a link. Deleted alone, it would be made again to the same bytes.
    return DataError(
        f"The downloaded {path} is damaged ({cause}). Delete {path.resolve()} and run again."
    )


def _fetch(name: str, filename: str, revision: str | None) -> Path:
    cache, folder = _cache(), repo_folder_name(repo_id=name, repo_type="model")
    locks = cache / ".locks" / folder
    locks.mkdir(parents=True, exist_ok=True)
    if not constants.HF_HUB_OFFLINE:
        logger.warning("Downloading %s of %s from %s.", filename, name, constants.ENDPOINT)
    # `hf_hub_download` asks too, but waits a minute for each answer and hides why none came.
    url, timeout = hf_hub_url(name, filename, revision=revision), constants.HF_HUB_ETAG_TIMEOUT
    etag = get_hf_file_metadata(url, timeout=timeout, retry_on_errors=True).etag
    # A download holds this lock while it lives, so any parts are those of a killed one.
    for part in (cache / folder / "blobs").glob(f"{etag}*.incomplete"):
        with WeakFileLock(locks / f"{etag}.lock"):
            part.unlink(missing_ok=True)
    return Path(hf_hub_download(name, filename, revision=revision))


def _cause(error: BaseException) -> str:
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
        return f"cannot write to {_cache()} ({error.strerror}). Set HF_HOME to another folder"
    return f"{constants.ENDPOINT} failed with {type(error).__name__} ({error})"


def _cache() -> Path:
    return Path(constants.HF_HUB_CACHE).expanduser()
