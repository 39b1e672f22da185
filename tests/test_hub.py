"""The first download, from a mock hub on loopback."""

import hashlib
import os
import re
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file, save

from keras_stylecap import DataError, UsageError
from keras_stylecap.core.hub import download, download_tensors
from keras_stylecap.training import checkpoint
from keras_stylecap.training.config import DetectorTrainingConfig
from keras_stylecap.training.pinning import pinned
from keras_stylecap.vision.encoder_spec import SIGLIP2_REVISION

NAME, WEIGHTS = "timm/resnet1", "model.safetensors"
TENSORS = {name: np.arange(1000.0) + i for i, name in enumerate(["a.w", "b.v", "b.w", "c.w"])}
FILES = {"config.json": b"{}", WEIGHTS: save(TENSORS)}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        hub, content = self.server, FILES.get(self.path.rpartition("/")[2], b"{}")
        hub.requests.append(self.path)
        if hub.hangs_on == self.command:
            hub.closing.wait()
            return
        status, asked = hub.status, re.findall(r"\d+", self.headers.get("Range", ""))
        if asked and hub.gives_ranges:
            status, content = 206, content[int(asked[0]) : int(asked[1]) + 1]
        hub.sent += len(content) * (self.command == "GET")
        self.send_response(status)
        self.send_header("X-Repo-Commit", hub.commit)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content * (self.command == "GET"))

    do_GET = do_HEAD = answer  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.status, server.commit, server.hangs_on, server.requests = 200, "a" * 40, None, []
    server.gives_ranges, server.sent = True, 0
    server.closing, url = threading.Event(), f"http://127.0.0.1:{server.server_port}"
    settings = {
        "ENDPOINT": url,
        "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_ASSETS_CACHE": str(tmp_path / "assets"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_ETAG_TIMEOUT": 30,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr("huggingface_hub.utils._http.time", SimpleNamespace(sleep=lambda _: None))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


def test_a_cached_file_needs_no_hub_with_or_without_a_commit(hub):
    first = download(NAME, WEIGHTS, None)
    assert first.read_bytes() == FILES[WEIGHTS]
    hub.requests.clear()
    assert download(NAME, WEIGHTS, None) == download(NAME, WEIGHTS, hub.commit) == first
    assert not hub.requests


def test_only_the_tensors_asked_for_are_fetched_and_a_stopped_download_resumes(hub):
    part = download_tensors(NAME, hub.commit, "b.")
    np.testing.assert_equal(load_file(part), {name: TENSORS[name] for name in ("b.v", "b.w")})
    assert 16_000 < hub.sent < 17_000
    whole, hub.sent = part.read_bytes(), 0
    assert download_tensors(NAME, hub.commit, "b.") == part
    assert not hub.sent
    for done in (5, len(whole) - 3000, len(whole)):
        part.rename(part.with_suffix(".incomplete")).write_bytes(whole[:done])
        hub.sent = 0
        assert download_tensors(NAME, hub.commit, "b.").read_bytes() == whole
        assert hub.sent < len(whole) - done + 500


def test_the_whole_file_serves_if_it_is_there_or_the_hub_gives_no_parts(hub):
    hub.gives_ranges = False
    assert download_tensors(NAME, hub.commit, "b.").read_bytes() == FILES[WEIGHTS]
    hub.requests.clear()
    assert download_tensors(NAME, hub.commit, "c.").read_bytes() == FILES[WEIGHTS]
    assert not hub.requests


@pytest.mark.parametrize(
    ("status", "cause", "retries"),
    [(429, "429 Too Many Requests", True), (403, "403 Forbidden", False), (503, "503", True)],
)
def test_a_refusal_is_quoted(hub, caplog, status, cause, retries):
    hub.status = status
    with pytest.raises(DataError, match=f"{WEIGHTS} of {NAME}: .* answered {cause}"):
        download(NAME, WEIGHTS, None)
    assert ("Retry 1/" in caplog.text) == retries


def test_a_hub_that_never_answers_shows_each_retry(hub, caplog, monkeypatch):
    hub.hangs_on = "HEAD"
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.05)
    with pytest.raises(DataError, match="Timeout"):
        download(NAME, WEIGHTS, None)
    assert caplog.messages[0].startswith(f"Downloading {WEIGHTS}")
    assert "Retry 2/" in caplog.text


def test_offline_mode_and_a_cache_that_cannot_be_written_are_named(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(DataError, match="HF_HUB_OFFLINE"):
        download(NAME, WEIGHTS, None)
    with pytest.raises(DataError, match="HF_HUB_OFFLINE"):
        download_tensors(NAME, hub.commit, "b.")
    (tmp_path / "file").touch()
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "file/hub"))
    with pytest.raises(DataError, match=r"cannot write to .*file/hub .* HF_HOME"):
        download(NAME, WEIGHTS, None)
    assert not hub.requests


@pytest.mark.parametrize("name", FILES)
def test_deleting_the_file_that_is_named_as_damaged_is_enough(hub, name):
    download(NAME, name, None).write_bytes(FILES[name][:-1])
    with pytest.raises(DataError, match="damaged") as raised:
        download(NAME, name, None)
    Path(re.search("Delete (.*) and run again", str(raised.value))[1]).unlink()
    assert download(NAME, name, None).read_bytes() == FILES[name]


def test_what_a_killed_download_left_is_removed_by_the_next(hub, tmp_path):
    hub.hangs_on = "GET"
    program = f"from keras_stylecap.core.hub import download; download({NAME!r}, {WEIGHTS!r}, None)"
    own = {"HF_HOME": str(tmp_path), "HF_ENDPOINT": constants.ENDPOINT, "DO_NOT_TRACK": "1"}
    others = {name: x for name, x in os.environ.items() if not name.startswith("HF_")}
    with subprocess.Popen([sys.executable, "-c", program], env=others | own) as process:
        while process.poll() is None and not any(tmp_path.rglob("*.incomplete")):
            time.sleep(0.05)
        process.kill()
    assert any(tmp_path.rglob("*.incomplete"))
    hub.hangs_on = None
    download(NAME, WEIGHTS, None)
    assert not any(tmp_path.rglob("*.incomplete"))


@pytest.fixture
def config():
    paper = DetectorTrainingConfig.from_yaml(
        Path(__file__).parents[1] / "scripts/configs/detector_resnet.yaml"
    )
    return paper.changed(model=paper.model.changed(resnet={"name": NAME}))


def resumed(path, began_with, config):
    """The config that a run's next checkpoint will hold."""
    progress = checkpoint.Progress(config=began_with.model_dump(mode="json")).model_dump_json()
    path.write_bytes(save({}, {"progress": '{"format_version": 1, ' + progress[1:]}))
    config = pinned(config, checkpoint.began_with(path))
    return checkpoint.read_progress(path, config.model_dump(mode="json")).config


def test_a_resumed_run_keeps_its_commit_on_a_machine_that_has_a_newer(hub, config, tmp_path):
    first = pinned(config, {})
    assert (first.model.resnet.revision, first.encoder.revision) == ("a" * 40, SIGLIP2_REVISION)
    hub.commit, constants.HF_HUB_CACHE = "b" * 40, str(tmp_path / "another")
    assert resumed(tmp_path / "run", first, config)["model"]["resnet"]["revision"] == "a" * 40
    with pytest.raises(UsageError, match=r"model\.resnet\.revision was 'a+' and is now 'b+'"):
        resumed(tmp_path / "run", first, pinned(config, {}))


def test_a_checkpoint_with_no_commit_resumes_and_gains_one(hub, config, tmp_path):
    stored = resumed(tmp_path / "run", config, config)
    assert stored["model"]["resnet"]["revision"] == hub.commit
    assert stored["encoder"]["revision"] == SIGLIP2_REVISION
