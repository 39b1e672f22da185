"""The expected numbers were computed by `transformers` on PyTorch, from the same photo."""

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file

from keras_stylecap import DataError, UsageError
from keras_stylecap.vision.encoder_spec import EncoderSpec
from keras_stylecap.vision.features import Features
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.photos import load_photo
from keras_stylecap.vision.phrase_encoder import encode_phrases
from keras_stylecap.vision.siglip import IMAGE_PREFIX, stored_tensors


def square_of(photo):
    """The pixels that `transformers` was given."""
    return np.asarray(load_photo(photo).resize((224, 224), Image.Resampling.BILINEAR))


@pytest.mark.parametrize("jit_compile", [False, True])
def test_siglip_equals_transformers(temple, jit_compile):
    encoder = ImageEncoder(EncoderSpec(), jit_compile)
    grid, pooled = map(np.asarray, encoder.encode([square_of(temple)])[0])
    assert grid.shape == (14, 14, 768)
    cells = [[-0.1792, 0.3963, 0.3993], [-0.0829, -1.0557, 0.8375], [-0.9529, 0.2580, 0.8024]]
    np.testing.assert_allclose(grid[[0, 1, 13], [0, 3, 13], :3], cells, atol=0.005)
    np.testing.assert_allclose(pooled[:4], [0.0621, -0.2118, 0.1282, 0.2153], atol=0.002)


def test_the_text_tower_equals_transformers():
    vectors = encode_phrases(EncoderSpec().pinned(), ["A photo of a happy dog.", "a muddy field"])
    expected = [[-0.5399, 0.3426, -0.0392, -0.2534], [-0.1079, 0.2636, -0.0491, -0.0197]]
    np.testing.assert_allclose(vectors[:, :4], expected, atol=2e-4)


def test_resnet_50_equals_transformers(temple):
    """`microsoft/resnet-50` holds the same weights."""
    encoder = ImageEncoder(EncoderSpec(name="timm/resnet50.a1_in1k"))
    grid, pooled = map(np.asarray, encoder.encode([square_of(temple)])[0])
    assert grid.shape == (7, 7, 2048)
    np.testing.assert_allclose(pooled[[1513, 738, 1384]], [1.9054, 1.8678, 1.3261], atol=0.01)
    assert encoder.spec.revision


def test_center_crop_cuts_the_sides_and_squash_keeps_them():
    photo = Image.new("RGB", (900, 300))
    photo.paste("white", (0, 0, 200, 300))
    crop, squash = (ImageEncoder(EncoderSpec(resize=how)) for how in ("center_crop", "squash"))
    assert np.max(crop.resize(np.asarray(photo))) == 0
    assert np.mean(squash.resize(np.asarray(photo))) == pytest.approx(255 * 2 / 9, abs=1)


@pytest.mark.parametrize("size", [1, 4, 7, 14])
def test_regions_are_area_means(size):
    grid = np.random.default_rng(size).normal(size=(14, 14, 3)).astype("float16")
    fine = np.kron(grid.astype(float), np.ones((size, size, 1)))
    expected = fine.reshape(size, 14, size, 14, 3).mean(axis=(1, 3)).reshape(-1, 3)
    regions = Features(grid, grid[0, 0]).model_inputs(size)["regions"]
    np.testing.assert_allclose(regions, expected, atol=1e-5)


def test_an_unsupported_encoder_is_refused():
    with pytest.raises(UsageError, match="name"):
        EncoderSpec.checked({"name": "timm/../../elsewhere"})
    with pytest.raises(UsageError, match="224"):
        ImageEncoder(EncoderSpec(image_size=256))


def test_an_encoder_file_that_ends_in_zeros_is_named(tmp_path):
    weight = np.array([[1, 2], [0, 0]], "float32")
    save_file({"vision_model.head.mlp.fc1.weight": weight}, tmp_path / "model.safetensors")
    with pytest.raises(DataError, match=r"Delete .*model\.safetensors"):
        dict(stored_tensors(tmp_path / "model.safetensors", IMAGE_PREFIX))
