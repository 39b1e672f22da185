"""Each encoder's own resize for a new run, and the old one for all that is stored."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from keras_stylecap import DataError
from keras_stylecap.core import hub
from keras_stylecap.presets.config import find_preset
from keras_stylecap.training import pinning
from keras_stylecap.training.config import TrainingConfig
from keras_stylecap.vision.encoder_spec import SIGLIP2, EncoderSpec
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.photos import load_photo

CONFIG = TrainingConfig.from_yaml(Path(__file__).parents[1] / "scripts/configs/ablation.yaml")
RESNET, SIGLIP = "timm/resnet1", "google/siglip-base-patch16-224"
PUBLISHED = {
    (RESNET, "config.json"): {"pretrained_cfg": {"interpolation": "bicubic"}},
    (SIGLIP, "preprocessor_config.json"): {"resample": 3},
    ("timm/resnet2", "config.json"): {"pretrained_cfg": {"interpolation": "nearest"}},
}


@pytest.fixture(autouse=True)
def published(monkeypatch):
    def download(name, file, revision):
        return SimpleNamespace(read_bytes=lambda: json.dumps(PUBLISHED[name, file]))

    monkeypatch.setattr(hub, "download", download)


def chosen(name, began_with=None, start_from=None, **encoder):
    encoder |= {"name": name, "revision": "a" * 40}
    config = CONFIG.changed(encoder=encoder, start_from=start_from)
    return pinning.pinned(config, began_with or {}).encoder.interpolation


def test_a_new_run_takes_the_published_one_unless_it_names_another():
    assert [*map(chosen, [RESNET, SIGLIP, SIGLIP2])] == ["bicubic", "bicubic", None]
    assert chosen(RESNET, interpolation="bilinear") is None
    with pytest.raises(DataError, match=r"Set encoder\.interpolation"):
        chosen("timm/resnet2")


@pytest.mark.parametrize("earlier", [None, "bicubic"])
def test_earlier_weights_keep_theirs(earlier, monkeypatch):
    encoder = EncoderSpec(name=RESNET, interpolation=earlier)
    monkeypatch.setattr(pinning, "read_start", lambda _: SimpleNamespace(encoder=encoder))
    assert chosen(RESNET, {"encoder": encoder.model_dump()}) == earlier
    assert chosen(RESNET, start_from="mine") == earlier


def test_a_stored_encoder_is_written_as_it_was_read():
    stored = json.loads((find_preset("senti_attend") / "config.json").read_text())["encoder"]
    assert EncoderSpec.checked(stored).model_dump_json() == json.dumps(stored).replace(" ", "")


@pytest.mark.parametrize(("ours", "pillows"), [(None, "BILINEAR"), ("bicubic", "BICUBIC")])
def test_the_pixels_are_nearly_pillows(temple, ours, pillows):
    photo = load_photo(temple)
    expected = np.asarray(photo.resize((224, 224), Image.Resampling[pillows]), int)
    pixels = ImageEncoder(EncoderSpec(interpolation=ours)).resize(np.asarray(photo))
    assert np.mean(pixels.numpy() != expected) < 0.05
