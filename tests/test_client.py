"""The client, on loopback. test_export.py puts a real export behind the same double."""

import socket
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from photo_files import saved, turned
from serving_double import StatusError, serving
from tensorflow_serving.apis.predict_pb2 import PredictResponse
from typer.testing import CliRunner

from keras_stylecap import Caption, Client, PhotoError, ServerBusyError, ServerError, UsageError
from keras_stylecap.cli.main import app
from keras_stylecap.serving import connection
from keras_stylecap.vision.photos import load_photo


class Echo:
    """Captions a photo with the signature's name, and keeps the inputs that it was last sent.

    It has the signatures and outputs of a released export, which gave no sentences.
    """

    error, most_rows = "", 8
    no_signature = ("INVALID_ARGUMENT", 'Serving signature name: "{}" not found in signature def')

    def __init__(self):
        self.requests, self.failures = [], []

    def __call__(self, request):
        self.inputs = {name: tf.make_ndarray(x).tolist() for name, x in request.inputs.items()}
        name, rows = request.model_spec.signature_name, len(self.inputs["image_bytes"])
        self.requests.append((name, rows))
        if self.failures:
            raise StatusError(self.failures.pop(), "no room")
        if name not in ("serving_default", "sample", "constrained"):
            raise StatusError(self.no_signature[0], self.no_signature[1].format(name))
        if rows > self.most_rows:
            message = f"Task size {rows} is larger than maximum input batch size {self.most_rows}"
            raise StatusError("INVALID_ARGUMENT", message)
        texts, scores = (
            (["first", "second", ""], [-1.0, -2, 0]) if name == "sample" else (name, -1.0)
        )
        outputs = {"captions": texts, "scores": scores, "error": self.error}
        return PredictResponse(
            outputs={k: tf.make_tensor_proto([x] * rows) for k, x in outputs.items()}
        )


@pytest.fixture
def echo():
    return Echo()


@pytest.fixture
def urls(echo):
    is_over = threading.Event()

    def stuck(request):
        is_over.wait()
        return echo(request)

    with serving(
        {"senti_attend": echo, "stuck": stuck, "other": lambda _: PredictResponse()}
    ) as urls:
        yield urls
        is_over.set()


@pytest.fixture(params=["http", "grpc"])
def url(request, urls):
    return urls[request.param]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(connection, "time", SimpleNamespace(sleep=seconds.append))
    return seconds


@pytest.fixture
def small(temple):
    return saved(load_photo(temple).resize((30, 20)), "JPEG")


def test_the_arguments_choose_the_signature(url, echo, temple, caplog):
    client = Client(url)
    assert client.generate(temple, [" Positive", "neutral"]) == [
        Caption("serving_default", style, -1, "Serving_default.")
        for style in ("positive", "neutral")
    ]
    assert echo.inputs == {
        "image_bytes": [temple.read_bytes()] * 2,
        "style": [b"positive", b"neutral"],
    }
    assert client.generate(temple, plain=True)[0].sentence == "serving_default"
    assert [c.text for c in client.generate(temple, n=3, seed=2**63 - 1)] == ["first", "second"]
    assert echo.inputs["seed"] == [2**63 - 1]
    assert "only 2 of 3" in caplog.text
    [caption] = client.generate(temple, include=["Red ball", ["pup", "dog"]], avoid="cat")
    assert caption.text == "constrained"
    assert (echo.inputs["include"], echo.inputs["avoid"]) == ([b"Red ball,dog|pup"], [b"cat"])
    with pytest.raises(UsageError, match="Export it with -n 4"):
        client.generate(temple, n=4)
    with pytest.raises(UsageError, match="one caption"):
        client.generate(temple, n=2, include="dog")


def test_photos_are_sent_upright_and_in_a_format_that_the_server_reads(urls, echo, temple):
    photo = load_photo(temple).resize((90, 60))
    for given in (saved(photo, "HEIF"), saved(photo, "BMP"), turned(photo, 6), np.asarray(photo)):
        Client(urls["http"]).generate(given)
        [sent] = echo.inputs["image_bytes"]
        np.testing.assert_array_equal(tf.io.decode_png(sent), load_photo(given))
    Client(urls["http"]).generate(turned(photo.resize((1800, 1200)), 8))
    assert tf.io.extract_jpeg_shape(echo.inputs["image_bytes"][0]).numpy().tolist() == [
        1800,
        1200,
        3,
    ]


def test_a_rows_error_blames_the_photo_or_the_usage(url, echo, temple):
    echo.error = "Cannot read the photo: the file is damaged or cut off."
    with pytest.raises(PhotoError, match=r"china\.jpg.*cut off"):
        Client(url).generate(temple)
    echo.error = "Unknown style 'wry'."
    with pytest.raises(UsageError, match="wry"):
        Client(url).generate(temple)


def test_a_failure_names_its_cause(url, temple, waits):
    with pytest.raises(ServerError, match="has no model 'nonesuch'"):
        Client(f"{url}/v1/models/nonesuch:predict").generate(temple)
    with pytest.raises(ServerError, match=r"within 0\.2 seconds"):
        Client(url, "stuck", timeout=0.2).generate(temple)
    with pytest.raises(ServerError, match="not a model that `stylecap export` wrote"):
        Client(url, "other").generate(temple)
    with pytest.raises(ServerError, match='"detect" not found'):
        Client(url).detect(temple)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ServerError, match=r"not available.*[Cc]onnection refused"):
            Client(f"{url[:4]}://127.0.0.1:{deaf.getsockname()[1]}").generate(temple)
    assert not waits


@pytest.mark.parametrize("code", ["RESOURCE_EXHAUSTED", "UNAVAILABLE", "DEADLINE_EXCEEDED"])
def test_a_busy_server_is_asked_again_after_longer_and_longer_waits(url, echo, small, waits, code):
    echo.failures = [code] * 5
    assert Client(url).generate(small)[0].text == "serving_default"
    assert [2**i / 2 <= x <= 2**i for i, x in enumerate(waits)] == [True] * 5
    echo.failures = [code] * 3
    with pytest.raises(ServerBusyError, match="is busy: no room"):
        Client(url, retries=1).generate(small)
    assert len(echo.failures) == 1


@pytest.mark.parametrize("code", ["INVALID_ARGUMENT", "INTERNAL"])
def test_a_broken_request_is_sent_once(url, echo, small, code):
    echo.failures = [code]
    with pytest.raises(ServerError, match="refused"):
        Client(url).generate(small)
    assert len(echo.requests) == 1
    with pytest.raises(UsageError, match="retries is -1"):
        Client(url, retries=-1)


def test_a_released_export_gives_styles_row_by_row_and_no_subject(url, echo, small):
    if url.startswith("grpc"):
        echo.no_signature = ("FAILED_PRECONDITION", 'Serving signature key "{}" not found.')
    client, styles = Client(url), ["neutral", "wry", "glad"]
    assert [x.style for x in client.generate(small, styles)] == styles
    assert [[x.style for x in own] for own in client.generate([small] * 3, styles)] == [styles] * 3
    assert echo.requests == [("styles", 1), *(("serving_default", rows) for rows in (3, 8, 1))]
    with pytest.raises(UsageError, match="`stylecap export` again"):
        client.generate(small, subject="Rex")


def test_many_photos_go_in_batches_that_the_server_takes(url, echo, small):
    client, echo.most_rows = Client(url), 5
    with pytest.raises(PhotoError, match=r"photos\[1\]") as caught:
        client.generate(iter([small, b"no photo", *[small] * 12]))
    assert [isinstance(x, list) for x in caught.value.results] == [True, False, *[True] * 12]
    assert [rows for _, rows in echo.requests] == [7, 5, 2, 5, 1]
    assert client.generate([]) == []


def test_the_command_sends_a_folder_in_batches(urls, echo, small, tmp_path):
    for index in range(10):
        (tmp_path / f"{index}.jpg").write_bytes(small if index != 2 else b"no photo")
    result = CliRunner().invoke(app, ["caption", str(tmp_path), "--server", urls["http"]])
    assert (result.exit_code, result.stdout.count("Serving_default.")) == (1, 9)
    assert "2.jpg" in result.stderr
    assert [rows for _, rows in echo.requests] == [7, 2]


@pytest.mark.parametrize(("scheme", "other"), [("http", "grpc"), ("grpc", "http")])
def test_the_wrong_port_is_suspected(urls, temple, scheme, other):
    with pytest.raises(ServerError, match="http:// is on port 8501 and grpc:// on 8500"):
        Client(urls[other].replace(other, scheme), timeout=5).generate(temple)


def test_the_command_goes_on_past_a_bad_photo_and_stops_at_a_missing_model(urls, temple):
    command = ["caption", "nonesuch.jpg", str(temple), "--server", urls["http"]]
    program = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("stylecap")]
    result = subprocess.run([*program, *command], capture_output=True, text=True)
    assert (result.returncode, result.stdout.split()[-1]) == (1, "Serving_default.")
    assert "Cannot read nonesuch.jpg" in result.stderr
    assert "keras_stylecap.serving.client" in result.stderr
    assert "tensorflow" not in result.stderr
    result = CliRunner().invoke(app, [*command, str(temple), "--model", "nonesuch"])
    assert (result.exit_code, result.output.count("has no model")) == (1, 1)
