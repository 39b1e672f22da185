import json
import pickle
from collections import defaultdict
from pathlib import Path

import joblib
import numpy as np
import pytest
from PIL import Image
from toys import bottom_up_row

from keras_stylecap import DataError, UsageError, read_bottom_up
from keras_stylecap.data.batches import BoxBatches
from keras_stylecap.data.box_source import BoxSource
from keras_stylecap.data.detector_inputs import ScaledPhotos
from keras_stylecap.data.labelled_boxes import BoxedPhoto, LabelledBox, label_arrays
from keras_stylecap.data.mood_labels import with_moods
from keras_stylecap.models.detector.detector_settings import ResNetSettings
from keras_stylecap.text.attribute_table import AttributeTable

TABLE = AttributeTable.load()
BOX = {"image_id": 7, "category_id": 18, "bbox": [20, 10, 80, 40]}
INSTANCES = {
    "images": [{"id": i, "file_name": f"{i}.jpg", "width": 200, "height": 100} for i in (7, 8)],
    "categories": [{"id": 18, "name": "dog"}],
    "annotations": [
        BOX | {"id": 1, "phrases": ["A wet, Brown dog", "the puppy"]},
        BOX | {"id": 2, "bbox": [150, 50, 90, 90], "phrases": []},
        BOX | {"id": 3, "iscrowd": 1},
        BOX | {"id": 4, "bbox": [5, 5, 0, 9]},
    ],
}


def read(folder, content, format, **keys):
    text = json.dumps(content, indent=1).replace("\n", "\r\n")
    (folder / "boxes.json").write_text(text, encoding="utf-8-sig")
    return BoxSource(format=format, boxes="boxes.json", **keys).read(folder, TABLE)


def test_instances_lose_crowds_and_flat_boxes_and_keep_empty_photos(tmp_path):
    dogs = (LabelledBox((0.1, 0.1, 0.5, 0.5), "dog"), LabelledBox((0.75, 0.5, 1, 1), "dog"))
    assert read(tmp_path, INSTANCES, "coco") == [
        (tmp_path / "7.jpg", dogs, False),
        (tmp_path / "8.jpg", (), False),
    ]
    with pytest.raises(DataError, match="category 18"):
        read(tmp_path, INSTANCES | {"categories": []}, "coco")


def test_entities_teach_the_classes_of_the_kinds_asked_for(tmp_path):
    [photo] = read(tmp_path, INSTANCES, "entities", kinds="pet")
    assert (photo.boxes[0].label, photo.has_labels) == ("dog", False)
    with pytest.raises(UsageError, match="no kind pets"):
        read(tmp_path, INSTANCES, "entities", kinds="pets")


def test_entities_have_attributes_and_no_class(tmp_path):
    [photo] = read(tmp_path, INSTANCES, "entities")
    assert not photo.has_labels
    assert [box[1:4] for box in photo.boxes] == [
        (None, {"wet", "brown"}, "dog"),
        (None, set(), None),
    ]


def test_the_real_files(data):
    def boxes(format, file, **keys):
        records = BoxSource(format=format, boxes=file, **keys).read(data, TABLE)
        return [box for record in records for box in record.boxes]

    whole, held_out, rest = (
        boxes("coco", "coco/instances_val.json", part=part) for part in ("all", "held_out", "rest")
    )
    assert len(whole) == len(held_out) + len(rest) == 2449
    assert len(boxes("entities", "flickr8k/entities_test.json")) == 6483
    [official] = (data / "coco/official_layout").glob("instances*")
    assert "person" in {box.label for box in boxes("coco", official)}


def test_plain_boxes_are_in_the_upright_photos_pixels(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (100, 200)).save(tmp_path / "a.jpg", exif=exif)
    regions = [
        {"box": [20, 10, 100, 50], "label": " Dog", "attributes": ["Wet ", ""]},
        {"box": [0, 0, 200, 100], "label": "sea"},
    ]
    [photo] = read(
        tmp_path, [{"file": x, "regions": regions} for x in ("a.jpg", "no.jpg")], "plain"
    )
    assert [box[:3] for box in photo.boxes] == [
        ((0.1, 0.1, 0.5, 0.5), "dog", {"wet"}),
        ((0, 0, 1, 1), "sea", None),
    ]
    for region, cause in (
        ({"box": [50, 50, 20, 20]}, "is not .x0, y0, x1, y1"),
        ({"box": [0.1, 0.1, 0.5, 0.5]}, "in the pixels of a.jpg"),
        ({"box": [0, 0, 9, 9], "lable": "dog"}, "lable"),
    ):
        with pytest.raises(DataError, match=cause):
            read(tmp_path, [{"file": "a.jpg", "regions": [region]}], "plain")


VOTES = np.array([0.6, 0.05, 0.2])
NAMES = [
    {"id": 9, "name": "furry "},
    {"id": 2, "name": "cute / adorable"},
    {"id": 5, "name": "sad"},
]


@pytest.mark.parametrize("protocol", [0, 2, 4])
@pytest.mark.parametrize(
    "layout",
    [
        {
            "ann_vecs": {70: VOTES},
            "patch_id_to_ann_id": {70: np.int64(1)},
            "split": {70: "val2014"},
        },
        {"ann_attrs": {1: {"attrs_vector": VOTES, "split": "val2014"}}},
    ],
)
def test_coco_attributes_in_its_documented_layouts(tmp_path, layout, protocol):
    """The file is built here. The published one has never been read."""
    content = pickle.dumps({"attributes": NAMES, **layout}, protocol)
    if protocol < 4:  # As the NumPy of its day named the module.
        content = content.replace(b"numpy._core", b"numpy.core")
    (tmp_path / "a.pkl").write_bytes(content)
    [photo, _] = read(tmp_path, INSTANCES, "coco", coco_attributes="a.pkl")
    assert [box.attributes for box in photo.boxes] == [{"cute", "furry"}, None]


def test_an_attribute_that_coco_attributes_did_not_label_is_unknown(tmp_path):
    votes = {1: {"attrs_vector": np.array([0.6, -1, 0])}}
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"attributes": NAMES, "ann_attrs": votes}))
    photos = read(tmp_path, INSTANCES, "coco", coco_attributes="a.pkl")
    pooled = {photos[0].photo: np.ones(2)}
    for records in (
        photos,
        with_moods(photos, ["happy"], TABLE, pooled, lambda x: np.ones((len(x), 2))),
    ):
        labels = label_arrays(records, ["dog"], ["cute", "sad", "furry"], 1)
        assert labels["attributes"][0, 0].tolist() == [1, -1, 0]


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_coco_attributes_as_its_publisher_writes_it(tmp_path, protocol):
    """Protocols below 3 have Python 2's names. The second patch belongs to no annotation."""
    stored = {
        "attributes": NAMES,
        "ann_vecs": {70: np.array([0.6, 0, 1]), 71: np.ones(3)},
        "patch_id_to_ann_id": defaultdict(int, {70: 1}),
    }
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(stored, protocol))
    [photo, _] = read(tmp_path, INSTANCES, "coco", coco_attributes="a.pkl")
    assert [box.attributes for box in photo.boxes] == [{"cute", "furry"}, None]
    joblib.dump(stored, tmp_path / "a.jbl", compress=protocol)
    with pytest.raises(DataError, match=r"is a joblib file.*\.pkl"):
        read(tmp_path, INSTANCES, "coco", coco_attributes="a.jbl")


def test_a_pickle_that_would_run_code_or_is_cut_short_is_refused(tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    for content, cause in ((pickle.dumps(Touches()), "not plain data"), (b"\x80\x02}", "not COCO")):
        (tmp_path / "a.pkl").write_bytes(content)
        with pytest.raises(DataError, match=cause):
            read(tmp_path, INSTANCES, "coco", coco_attributes="a.pkl")
    assert not (tmp_path / "touched").exists()


def test_bottom_up_rows_of_full_size_with_a_damaged_one(tmp_path, caplog):
    features = np.random.default_rng(0).random((36, 2048))
    row, narrow = bottom_up_row(42, features), bottom_up_row(43, features[:, :9])
    (tmp_path / "a.tsv").write_text(f"{row[:-999]}\r\n\r\n{row}\r\n{narrow}", encoding="utf-8-sig")
    [(image_id, regions)] = read_bottom_up(tmp_path / "a.tsv")
    assert image_id == "42"
    np.testing.assert_allclose(regions.features, features, atol=1e-3)
    np.testing.assert_allclose(regions.boxes[35], [0, 0, 0.5, 1])
    assert "Line 1 of" in caplog.text
    (tmp_path / "b.tsv").write_text("a,b,c\n")
    with pytest.raises(DataError, match="no row of image_id"):
        list(read_bottom_up(tmp_path / "b.tsv"))


def test_a_mood_goes_to_the_main_subject_of_the_photos_that_show_it_most():
    main = LabelledBox((0, 0, 1, 1), None, frozenset(["wet"]), "dog")
    others = (main._replace(box=(0, 0, 0.2, 0.2)), main._replace(subject="frisbee"))
    records = [BoxedPhoto(Path(str(i)), (*others, main)) for i in range(6)]
    pooled = dict(
        zip((r.photo for r in records), np.c_[np.ones(6), [0, 0, 0, 0, 0.25, 0.4]], strict=True)
    )
    labelled = with_moods(
        records, ["happy"], TABLE, pooled, lambda texts: np.array([[1, " " in x] for x in texts])
    )
    votes = label_arrays(labelled, [], ["happy", "wet"], 3)["attributes"]
    assert votes[..., 0].tolist() == [[-1, 0, 0]] * 4 + [[-1, 0, -1], [-1, 0, 1]]
    assert np.all(votes[..., 1] == 1)


def test_a_flipped_photo_keeps_its_box_on_its_object(tmp_path):
    records = []
    for width in (64, 128):
        photo = Image.new("RGB", (width, 64))
        photo.paste("white", (0, 0, width // 4, 32))
        photo.save(tmp_path / f"{width}.png")
        records.append(
            BoxedPhoto(tmp_path / f"{width}.png", (LabelledBox((0, 0, 0.25, 0.5), "a"),))
        )
    photos = [record.photo for record in records]
    inputs = ScaledPhotos(photos, ResNetSettings(short_side=64))
    batches = BoxBatches([(photos, 1)], label_arrays(records, ["a"], [], 1), inputs, 2, 0, True)
    lefts = set()
    for batch in batches.dataset(range(4)).as_numpy_iterator():
        for image, size, [box] in zip(
            batch["image"], batch["image_size"], batch["boxes"], strict=True
        ):
            x0, y0, x1, y1 = (box * np.tile(size[::-1], 2)).astype(int)
            assert image[y0:y1, x0:x1].min() == 255
            lefts.add(box[0])
    assert lefts == {0, 0.75}
