"""The shipped presets' exports, through the C++ loader that TF Serving uses."""

import json
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from exports import assert_same, export, functions, operations, rows_of
from photo_files import readable, saved, turned, unreadable
from PIL import Image
from serving_double import serving

from benchmarks.serving_loader import Loader
from keras_stylecap import Captioner, Client, Detector, ServerError, UsageError
from keras_stylecap.serving.protocol import INPUTS, SESSION_FILE
from keras_stylecap.serving.warmup import read_warmup
from keras_stylecap.vision.encoder_spec import EncoderSpec
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.photos import load_photo

ROOT = Path(__file__).parents[1]
GROUNDED = "style_seqcvae_grounded"


@pytest.fixture(scope="module")
def photos(temple):
    return [temple.read_bytes(), temple.with_name("flower.jpg").read_bytes()]


@pytest.fixture(scope="module")
def captioner():
    return Captioner.from_preset("senti_attend", precision="float32")


@pytest.fixture(scope="module")
def version(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        result = export("-n", "3")
    assert result.stdout == "saved_models/senti_attend/1\n"
    assert f"-v {folder}/saved_models/senti_attend:/models/senti_attend:ro" in result.stderr
    assert f"=/models/senti_attend/1/{SESSION_FILE}" in result.stderr
    yield folder / result.stdout.strip()
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def loader(loader_program, version):
    with Loader(loader_program, version) as loader:
        yield loader


def test_the_warm_up_replays_every_signature(loader, version):
    replayed = {request.model_spec.signature_name for request in read_warmup(version)}
    assert replayed == INPUTS.keys() - {"detect"}
    for response in loader.warm_up():
        assert set(response.outputs["error"].string_val) == {b""}
        assert all(response.outputs["captions"].string_val)


def test_each_signature_gives_the_python_apis_captions(loader, captioner, photos):
    asked = {"image_bytes": [*photos, photos[0]], "style": ["", " Positive", "humorous"]}
    styles, seeds = ["neutral", "positive", "humorous"], [0, 7, 2**63 - 1]
    words = {"include": ["lake", "red flower|rose, table", ""], "avoid": ["", "a", "the, trees"]}
    plain = rows_of(loader, "serving_default", asked)
    samples = rows_of(loader, "sample", asked | {"seed": seeds})
    constrained = rows_of(loader, "constrained", asked | words)
    for row, (photo, style) in enumerate(zip(asked["image_bytes"], styles, strict=True)):
        assert_same(plain[row], captioner.generate(photo, style))
        options = {"n": 3, "seed": seeds[row], "method": "sample"}
        assert_same(samples[row], captioner.generate(photo, style, **options))
        options = {name: x[row].split(",") if x[row] else None for name, x in words.items()}
        assert_same(constrained[row], captioner.generate(photo, style, **options))


def test_styles_gives_each_once_in_the_order_asked(loader, captioner, photos):
    lists = ["Humorous, negative,,humorous", " ", "neutral, wry", "neutral," * 300, "positive"]
    asked = {"image_bytes": [*[photos[0]] * 4, b"no photo"], "styles": lists}
    two, default, *failed = rows_of(loader, "styles", asked)
    assert two["styles"] == ["humorous", "negative", "", "", ""]
    assert not any(two["captions"][2:])
    first = {key: x if key == "error" else x[:2] for key, x in two.items()}
    assert_same(first, captioner.generate(photos[0], ["humorous", "negative"]))
    assert default["styles"] == ["neutral", "", "", "", ""]
    for cause, row in zip(["style 'wry'", "2,000 bytes", "not a JPEG"], failed, strict=True):
        assert cause in row["error"]
        assert not any(row["captions"] + row["styles"])


def test_names_come_out_as_in_python(loader, captioner, photos):
    names = ["Café \\1 & Co 1.7L Dahlia \N{BOUQUET}", " my\tgarden ", "Kyoto", "", "x" * 501]
    styles = ["positive", "romantic", "neutral", "", ""]
    asked = {"image_bytes": [photos[1], photos[1], *[photos[0]] * 3], "style": styles}
    *rows, empty, long = rows_of(loader, "subject", asked | {"subject": names})
    assert ("subject is empty" in empty["error"], "limit of 500" in long["error"]) == (True, True)
    for row, photo, style, name in zip(rows, asked["image_bytes"], styles, names, strict=False):
        assert_same(row, captioner.generate(photo, style, subject=name))
    with serving({"senti_attend": loader.answer}) as urls:
        for options in ({"include": ["H&M", "pink"]}, {"subject": "Sun Dahlia", "prefix": "New:"}):
            [ours] = Client(urls["http"]).generate(photos[1], **options)
            assert ours.sentence == captioner.generate(photos[1], **options)[0].sentence


def test_blank_pictures_and_children_get_the_python_apis_captions(loader, captioner, data):
    baby = (data / "flickr8k/images/700884207_d3ec546494.jpg").read_bytes()
    files, styles = [saved(Image.new("RGB", (9, 9)), "PNG"), baby], ["humorous", "romantic"]
    asked = {"image_bytes": files, "style": styles}
    plain = rows_of(loader, "serving_default", asked)
    # No stored line has these words, so the decoder writes.
    words = {"include": ["", "sofa, zebra"], "avoid": ["a dog", ""]}
    constrained = rows_of(loader, "constrained", asked | words)
    assert plain[0]["sentences"] == constrained[0]["sentences"] == "A blank picture."
    for row, file, style in zip(plain, files, styles, strict=True):
        assert_same(row, captioner.generate(file, style))
    assert_same(constrained[1], captioner.generate(baby, "romantic", include=["sofa", "zebra"]))


@pytest.mark.parametrize("signature", ["serving_default", "sample", "constrained"])
def test_a_row_depends_on_neither_its_place_nor_bad_neighbours(loader, photos, signature):
    good = {"image_bytes": photos[0], "style": "positive", "seed": 1, "include": "", "avoid": ""}
    faults = {
        "not a JPEG": {"image_bytes": b"no photo"},
        "cut off": {"image_bytes": photos[0][:9000]},
        "pixels": {"image_bytes": unreadable(load_photo(photos[0]))["huge PNG"][0]},
        "Unknown style 'wry'. This model has: neutral, ": {"style": "wry"},
        "Unknown style": {"style": b"\xff"},
    }
    if signature == "constrained":
        faults |= {
            "'qwertz'": {"avoid": "qwertz"},
            "to be avoided": {"include": "a", "avoid": "a"},
        }
        faults["No positive caption can have 'sad'"] = {"include": "sad"}
        faults["Found no caption"] = {"include": "dog dog"}
    other = good | {"image_bytes": photos[1], "style": "neutral", "seed": 2, "include": "red"}

    def ask(*rows):
        return rows_of(
            loader, signature, {key: [x[key] for x in rows] for key in INPUTS[signature]}
        )

    first, *failed, last = ask(good, *(good | fault for fault in faults.values()), other)
    assert [first, last] == ask(good) + ask(other) == ask(other, good)[::-1]
    assert first["error"] == last["error"] == ""
    for cause, row in zip(faults, failed, strict=True):
        assert cause in row["error"]
        assert not any(np.ravel(row["captions"]))


@pytest.mark.slow
def test_other_kinds_of_file_give_the_python_apis_captions(loader, captioner, photos):
    image = load_photo(photos[0]).resize((320, 214))
    kinds = readable(image)
    files = [kinds[name] for name in ("grey JPEG", "RGBA PNG", "palette PNG", "animated GIF")]
    files += [turned(image, 6), saved(image.convert("CMYK"), "JPEG")]
    rows = rows_of(loader, "serving_default", {"image_bytes": files, "style": [""] * len(files)})
    for file, row in zip(files, rows, strict=True):
        assert_same(row, captioner.generate(file))


def test_only_inputs_of_different_lengths_fail_a_request(loader, photos):
    with pytest.raises(ServerError, match="one value for each photo"):
        loader.predict("serving_default", {"image_bytes": photos, "style": [""]})
    assert rows_of(loader, "sample", {"image_bytes": [], "style": [], "seed": []}) == []


def test_it_needs_only_core_ops_and_stores_each_weight_once(version, captioner):
    assert not [name for name in operations(version) if re.match("Xla|.*PyFunc|TFText", name)]
    assert not any(f.attr["_XlaMustCompile"].b for f in functions(version))
    assert (version / "saved_model.pb").stat().st_size < 20e6  # The large tables are variables.
    encoder = ImageEncoder(EncoderSpec()).forward.python_function.__self__
    weights = 4 * sum(
        np.prod(x.shape) for x in [*captioner.model.weights, *encoder.tensors.values()]
    )
    size = sum(path.stat().st_size for path in version.rglob("*") if path.is_file())
    assert 0.99 < size / weights <= 1.15


def test_the_client_and_the_manuals_curl_example_reach_it(loader, captioner, photos, tmp_path):
    expected, line = captioner.generate(photos[0], ["positive", "romantic"])
    (tmp_path / "photo.jpg").write_bytes(photos[0])
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/serving.md").read_text(), re.DOTALL)
    [example] = [block for block in blocks if "curl" in block]
    signatures = []

    def answer(request):
        signatures.append(request.model_spec.signature_name)
        return loader.answer(request)

    with serving({"senti_attend": answer}) as urls:
        for url in urls.values():
            found = Client(url).generate(photos[0], ["positive", "romantic"])
            for ours, theirs in zip(found, [expected, line], strict=True):
                assert vars(ours) == pytest.approx(vars(theirs), abs=2e-3)
            with pytest.raises(UsageError, match="qwertz"):
                Client(url).generate(photos[0], avoid="qwertz")
        assert signatures == ["styles", "constrained"] * 2
        if not shutil.which("curl"):
            pytest.skip("needs curl")
        example = example.replace("http://localhost:8501", urls["http"])
        printed = subprocess.check_output(["sh", "-c", example], cwd=tmp_path)
    [row] = json.loads(printed)["predictions"]
    assert_same(row, [expected])


def test_the_real_server_with_our_configs(request, photos, tmp_path):
    if not shutil.which("tensorflow_model_server"):
        pytest.skip("needs tensorflow_model_server on PATH")
    version, captioner = map(request.getfixturevalue, ["version", "captioner"])
    models = (ROOT / "serving/models.config").read_text()
    (tmp_path / "models.config").write_text(models.replace("/models/", f"{version.parents[1]}/"))
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        ports = {"grpc": a.getsockname()[1], "http": b.getsockname()[1]}
    flags = {
        "port": ports["grpc"],
        "rest_api_port": ports["http"],
        "model_config_file": tmp_path / "models.config",
        "tensorflow_session_config_file": ROOT / "serving/session.config",
        "enable_batching": "true",
        "batching_parameters_file": ROOT / "serving/batching.config",
        "monitoring_config_file": ROOT / "serving/monitoring.config",
    }
    expected = [caption.text for caption in captioner.generate(photos[0], captioner.styles)]
    server = subprocess.Popen(
        ["tensorflow_model_server", *(f"--{k}={v}" for k, v in flags.items())]
    )
    deadline = time.monotonic() + 180
    try:
        for scheme, port in ports.items():
            client, found = Client(f"{scheme}://127.0.0.1:{port}"), None
            while not found:
                try:
                    found = client.generate(photos[0], captioner.styles)
                except ServerError:
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise
                    time.sleep(1)
            assert [caption.text for caption in found] == expected
    finally:
        server.kill()
        server.wait()


@pytest.mark.slow
def test_the_grounded_preset_detects_and_says_what_it_detected(loader_program, data, tmp_path):
    photo = (data / "photos/000000000285.jpg").read_bytes()
    version = Path(export("--model", GROUNDED, "--out", tmp_path, "-n", "3").stdout.strip())
    captioner, rows = (
        Captioner.from_preset(GROUNDED, precision="float32"),
        {"image_bytes": [b"no photo", photo]},
    )
    with Loader(loader_program, version) as loader, serving({GROUNDED: loader.answer}) as urls:
        bad, _ = rows_of(loader, "detect", rows)
        assert "not a JPEG" in bad["error"]
        assert not any(bad["labels"])
        found = Client(urls["grpc"], GROUNDED).detect(photo)
        rows["style"] = ["", "neutral"]
        assert_same(rows_of(loader, "serving_default", rows)[1], captioner.generate(photo, seed=0))
        styled = {"image_bytes": [photo] * 2, "style": ["negative", "wry"]}
        row, unknown = rows_of(loader, "serving_default", styled)
        assert_same(row, captioner.generate(photo, "negative", seed=0))
        assert "Unknown style" in unknown["error"]
        [_, row] = rows_of(loader, "sample", rows | {"seed": [4, 5]})
        assert_same(row, captioner.generate(photo, n=3, seed=5))
        [_, row] = rows_of(
            loader, "constrained", rows | {"include": ["field"] * 2, "avoid": ["the"] * 2}
        )
        assert_same(row, captioner.generate(photo, seed=0, include="field", avoid="the"))
    shutil.rmtree(version)
    expected = Detector.from_preset(GROUNDED).detect(photo)
    assert found[0].label == "bear"
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.label == theirs.label
        assert ours.box == pytest.approx(theirs.box, abs=0.5)
        assert ours.attributes == pytest.approx(theirs.attributes, abs=0.01)


@pytest.mark.slow
def test_an_export_in_bfloat16_is_smaller_and_equals_python_in_that(
    loader_program, photos, tmp_path
):
    export("--precision", "bfloat16", "--out", tmp_path)
    assert sum(x.stat().st_size for x in tmp_path.rglob("*") if x.is_file()) < 300e6
    captioner = Captioner.from_preset(precision="bfloat16")
    with Loader(loader_program, tmp_path / "1") as loader:
        rows = rows_of(loader, "serving_default", {"image_bytes": photos, "style": ["", ""]})
    for row, photo in zip(rows, photos, strict=True):
        assert_same(row, captioner.generate(photo))
