import hashlib
import os
import stat

import numpy as np
import pytest
from photo_files import in_adobe_rgb, logo
from PIL import Image
from typer.testing import CliRunner

from keras_stylecap import DataError, UsageError
from keras_stylecap.cli.main import app
from keras_stylecap.data.batches import CaptionBatches, Example, PhotoInputs
from keras_stylecap.data.feature_cache import FeatureCache, read_entry
from keras_stylecap.data.region_cache import detected_entries, read_regions
from keras_stylecap.presets.config import find_preset
from keras_stylecap.vision.encoder_spec import EncoderSpec
from keras_stylecap.vision.image_encoder import ImageEncoder
from keras_stylecap.vision.region_finder import RegionFinder


@pytest.fixture
def photos(tmp_path, toy_encoder):
    paths = [tmp_path / f"{index}.png" for index in range(10)]
    for index, path in enumerate(paths):
        Image.new("RGB", (30, 20), (25 * index, 0, 0)).save(path)
    return paths


def cache(folder, precision="float32", **spec):
    encoder = ImageEncoder(EncoderSpec(**spec), precision=precision)
    return FeatureCache(folder / "cache", encoder, batch_size=4)


def red(entry):
    return round(255 * float(read_entry(entry).pooled[0]))


def test_a_rerun_encodes_only_what_is_missing_cut_short_or_changed(tmp_path, photos, toy_encoder):
    first = cache(tmp_path).fill(photos[:6])
    first[photos[0]].write_bytes(first[photos[0]].read_bytes()[:100])
    Image.new("RGB", (30, 20), (7, 0, 0)).save(photos[1])
    toy_encoder.clear()
    entries = cache(tmp_path).fill(photos)
    assert sum(toy_encoder) == 4 + 1 + 1
    assert [red(entries[photo]) for photo in photos] == [0, 7, *range(50, 250, 25)]


@pytest.mark.parametrize(
    "other",
    [
        {"revision": "0" * 40},
        {"name": "timm/resnet50.a1_in1k", "revision": EncoderSpec().pinned().revision},
    ],
)
def test_another_encoder_shares_nothing(tmp_path, photos, toy_encoder, other):
    cache(tmp_path).fill(photos)
    cache(tmp_path, **other).fill(photos)
    assert sum(toy_encoder) == 20


def test_shards_split_the_work_whatever_the_order(tmp_path, photos, toy_encoder):
    shards = [cache(tmp_path).fill(photos[:: (-1) ** i], i, 3) for i in range(3)]
    assert sorted(photo for shard in shards for photo in shard) == photos
    cache(tmp_path).fill(photos)
    assert sum(toy_encoder) == 10
    with pytest.raises(UsageError, match="Shard 3 of 3"):
        cache(tmp_path).fill(photos, 3, 3)


def test_unreadable_photos_are_named_and_left_out(tmp_path, photos, caplog):
    photos[2].write_text("no photo")
    photos[3].unlink()
    photos[4].unlink()
    os.mkfifo(photos[4])
    assert set(photos) - set(cache(tmp_path).fill(photos)) == set(photos[2:5])
    assert "2.png" in caplog.text
    assert "3.png" in caplog.text


def flip(entry, place):
    content = bytearray(entry.read_bytes())
    content[place] ^= 255
    entry.write_bytes(content)


def test_an_entry_that_is_damaged_anywhere_is_encoded_again_or_still_right(tmp_path, photos):
    features = cache(tmp_path)
    [entry] = features.fill(photos[3:4]).values()
    whole, expected = entry.read_bytes(), read_entry(entry)
    for place in range(0, len(whole), 29):
        entry.write_bytes(whole)
        flip(entry, place)
        np.testing.assert_equal(read_entry(features.fill(photos[3:4])[photos[3]]), expected)


def test_damage_that_left_no_trace_in_the_files_time_is_never_served(tmp_path, photos):
    [entry] = cache(tmp_path).fill(photos[3:4]).values()
    times = entry.stat()
    flip(entry, 250)
    os.utime(entry, ns=(times.st_atime_ns, times.st_mtime_ns))
    with pytest.raises(DataError, match="damaged"):
        read_entry(entry)
    assert red(cache(tmp_path).fill(photos[3:4])[photos[3]]) == 75


def test_a_damaged_index_costs_no_encoding(tmp_path, photos, toy_encoder):
    first = cache(tmp_path).fill(photos[:1])
    [note] = tmp_path.glob("cache/v2/*/files-*/*/*")
    note.write_bytes(b"\xff\0")
    assert (cache(tmp_path).fill(photos[:1]), toy_encoder) == (first, [1])


def test_a_new_cache_and_the_default_one_are_private(tmp_path, photos, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    roots = [tmp_path / x for x in ("new", ".cache/keras_stylecap/features", "shared")]
    for root in roots[1:]:
        root.mkdir(parents=True)
        root.chmod(0o775)
    for root in roots:
        FeatureCache(root, ImageEncoder(EncoderSpec())).fill(photos[:1])
    assert [stat.S_IMODE(root.stat().st_mode) for root in roots] == [0o700, 0o700, 0o775]


def test_the_command_shows_the_size_and_clears_only_the_cache(tmp_path, photos):
    def run(*flags):
        return CliRunner().invoke(app, ["cache", "--folder", str(root), *flags]).stdout

    root = tmp_path / "cache"
    assert "0 bytes in 0 entries" in run()
    cache(tmp_path).fill(photos)
    size = sum(path.stat().st_size for path in root.rglob("*") if path.is_file())
    (root / "v2/mine.npz").touch()
    assert run() == f"{root}: {size / 1000:.1f} kB in 10 entries.\n"
    assert run("--clear").startswith("Cleared")
    assert sorted(root.rglob("*")) == [root / "v2", root / "v2/mine.npz"]


def test_two_files_with_the_same_pixels_share_an_entry(tmp_path, photos, toy_encoder):
    Image.open(photos[3]).save(copy := tmp_path / "copy.bmp")
    first, second = (cache(tmp_path).fill([photo])[photo] for photo in (photos[3], copy))
    assert (first, toy_encoder) == (second, [1])


def test_precisions_never_mix(tmp_path, photos, toy_encoder):
    first = cache(tmp_path).fill(photos[:1])
    assert cache(tmp_path, "bfloat16").fill(photos[:1]) != first
    assert toy_encoder == [1, 1]


def test_resizes_never_mix(tmp_path, toy_encoder):
    image = Image.new("RGB", (900, 300))
    image.paste("red", (0, 0, 225, 300))
    image.save(photo := tmp_path / "wide.png")
    hows = ("squash", "center_crop", "squash")
    found = [red(cache(tmp_path, resize=how).fill([photo])[photo]) for how in hows]
    assert (found, toy_encoder) == ([64, 0, 64], [1, 1])


@pytest.fixture
def sizes(tmp_path, toy_encoder):
    """A photo that needs no resize, and one that does."""
    paths = [tmp_path / f"{side}.png" for side in (224, 225)]
    for path, level in zip(paths, (50, 60), strict=True):
        Image.new("RGB", (int(path.stem), 224), (level, 0, 0)).save(path)
    return paths


def write_version_1(folder, photo, **arrays):
    key = hashlib.sha256(photo.read_bytes()).hexdigest()
    (folder / key[:2]).mkdir(parents=True, exist_ok=True)
    np.savez(folder / key[:2] / f"{key}.npz", **arrays)


def test_a_version_1_entry_serves_only_a_photo_that_needs_no_resize(tmp_path, sizes):
    folder = tmp_path / "cache/v1/siglip2-base-patch16-224-b5f60c83852d"
    for photo in sizes:
        write_version_1(folder, photo, grid=np.ones((4, 4, 6)), pooled=np.ones(6))
    assert [*map(red, cache(tmp_path).fill(sizes).values())] == [255, 60]
    assert [*map(red, cache(tmp_path, "bfloat16").fill(sizes).values())] == [50, 60]


def test_no_version_1_entry_serves_a_photo_whose_colours_were_misread(tmp_path, toy_encoder):
    stored, profile = in_adobe_rgb(Image.new("RGB", (224, 224), (200, 40, 40)))
    stored.save(tmp_path / "adobe.png", icc_profile=profile)
    for colour in ("white", "blue"):
        logo(colour).resize((224, 224), 0).save(tmp_path / f"{colour}.png")
    photos = [tmp_path / f"{name}.png" for name in ("adobe", "white", "blue")]
    folder = tmp_path / "cache/v1/siglip2-base-patch16-224-b5f60c83852d"
    for photo in photos:
        write_version_1(folder, photo, grid=np.ones((4, 4, 6)), pooled=np.ones(6))
    found = [*map(red, cache(tmp_path).fill(photos).values())]
    assert found == pytest.approx([200, 255 / 6, 255], abs=1.5)


def test_version_1_regions_serve_only_a_photo_that_needs_no_resize(tmp_path, sizes, monkeypatch):
    def forward(pixels):
        return np.ones((len(pixels), 14, 14, 768)), np.ones((len(pixels), 768))

    monkeypatch.setattr(ImageEncoder, "forward", staticmethod(forward))
    finder = RegionFinder.load(find_preset("style_seqcvae_grounded"))
    fresh = detected_entries(finder, sizes, tmp_path / "empty")
    for photo in sizes:
        marked = vars(read_regions(fresh[photo])) | {"pooled": np.zeros(768)}
        write_version_1(tmp_path / "cache/regions/v1" / finder.fingerprint, photo, **marked)
    entries = detected_entries(finder, sizes, tmp_path / "cache")
    assert [read_regions(entries[photo]).pooled[0] for photo in sizes] == [0, 1]
    for entry in entries.values():
        flip(entry, 250)
    entries = detected_entries(finder, sizes, tmp_path / "cache")
    assert [read_regions(entries[photo]).pooled[0] for photo in sizes] == [1, 1]


def test_an_epoch_streams_each_caption_once_with_its_own_photo(tmp_path, photos):
    entries = list(cache(tmp_path).fill(photos).values())
    examples = [Example(entries[i % 10], i % 2, [1, 4 + i, *[4] * (i % 5), 2]) for i in range(50)]
    inputs = PhotoInputs(entries[0], grid_size=2, memory_gb=0)
    seen = []
    for batch in (
        CaptionBatches(examples, inputs, 8, {}, seed=0).dataset(range(1)).as_numpy_iterator()
    ):
        indices = batch["tokens"][:, 1] - 4
        np.testing.assert_allclose(batch["regions"][:, 3, 0] * 255, indices % 10 * 25, atol=0.2)
        np.testing.assert_array_equal(batch["style"], indices % 2)
        seen += list(indices)
    assert sorted(seen) == list(range(50))

    thinned = CaptionBatches(examples, inputs, 8, {1: 0.2}, seed=0)
    first, second = (
        np.concatenate([x["tokens"][:, 1] - 4 for x in thinned.dataset(epoch)])
        for epoch in (range(1), range(1, 2))
    )
    assert np.bincount(first % 2).tolist() == [25, 5]
    assert set(first) != set(second)
