"""The client, on loopback. test_export.py puts a real export behind the same double."""

import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from photo_files import saved, turned
from serving_double import serving
from tensorflow_serving.apis.predict_pb2 import PredictResponse
from typer.testing import CliRunner

from keras_stylecap import Caption, Client, PhotoError, ServerError, UsageError
from keras_stylecap.cli.main import app
from keras_stylecap.vision.photos import load_photo


class Echo:
    """Captions a photo with the signature's name, and keeps the inputs that it was last sent.

    It has the outputs of a released export, which gave no sentences.
    """

    error = ""

    def __call__(self, request):
        self.inputs = {name: tf.make_ndarray(x).tolist() for name, x in request.inputs.items()}
        name, rows = request.model_spec.signature_name, len(self.inputs["image_bytes"])
        if name == "detect":
            raise ValueError('Serving signature name: "detect" not found in signature def')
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
    assert (echo.inputs["include"], echo.inputs["avoid"]) == ([b"red ball,dog|pup"], [b"cat"])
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


def test_a_failure_names_its_cause(url, temple):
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
