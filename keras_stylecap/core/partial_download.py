"""Downloads some of the tensors of a safetensors file, as a smaller file of that format."""

import json
from http import HTTPStatus
from pathlib import Path

from huggingface_hub import constants
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import (
    WeakFileLock,
    build_hf_headers,
    hf_raise_for_status,
    http_stream_backoff,
)

_LENGTH_BYTES = 8  # The file begins with the length of its header.


def fetch_tensors(url: str, prefix: str, path: Path) -> bool:
    """Those whose names begin with `prefix`, and any between them. A stopped download resumes.

    False if the server gives only whole files. What `url` names must never change.
    """
    if not (length := _read(url, 0, _LENGTH_BYTES)):
        return False
    data_start = _LENGTH_BYTES + int.from_bytes(length, "little")
    tensors = json.loads(_read(url, _LENGTH_BYTES, data_start))
    tensors.pop("__metadata__", None)
    wanted = [
        i for name, x in tensors.items() if name.startswith(prefix) for i in x["data_offsets"]
    ]
    first, end = min(wanted), max(wanted)
    kept = {
        name: x | {"data_offsets": [i - first for i in x["data_offsets"]]}
        for name, x in tensors.items()
        if first <= x["data_offsets"][0] and x["data_offsets"][1] <= end
    }
    header = json.dumps(kept).encode()
    header = len(header).to_bytes(_LENGTH_BYTES, "little") + header
    part = path.with_suffix(".incomplete")
    with WeakFileLock(path.with_suffix(".lock")):
        if path.exists():  # Another process had the lock.
            return True
        with part.open("ab") as file:
            file.write(header[file.tell() :])
            http_get(
                url,
                file,
                resume_size=file.tell() - len(header),
                headers=_asking_for(data_start + first, data_start + end),
                expected_size=end - first,
                displayed_filename=path.name,
            )
        part.replace(path)
    return True


def _read(url: str, start: int, end: int) -> bytes:
    """Empty if the server offers the whole file instead."""
    headers, timeout = _asking_for(start, end), constants.HF_HUB_DOWNLOAD_TIMEOUT
    with http_stream_backoff("GET", url, headers=headers, timeout=timeout) as answer:
        hf_raise_for_status(answer)
        return bytes(answer.read()) if answer.status_code == HTTPStatus.PARTIAL_CONTENT else b""


def _asking_for(start: int, end: int) -> dict[str, str]:
    return build_hf_headers() | {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
