import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_stylecap import AttributeDetector, UsageError
from keras_stylecap.models.detector.attribute_detector import LOSS_TERMS
from keras_stylecap.models.stored_weights import named_weights

SMALL = {
    "grid": {"side": 6, "depth": 5, "cell_dim": 16, "map_dim": 8, "head_dim": 32},
    "anchor_sizes": [32, 48],
    "sampled_anchors": 32,
    "train_proposals": [64, 24],
    "test_proposals": [64, 16],
    "sampled_regions": 16,
    "crop_size": 3,
    "max_regions": 20,
    "nms_iou": 0.3,
}


def scenes(count, seed):
    """One block in each grid. Channels 0 and 1 give its class, 2 and 3 its attribute."""
    rng = np.random.default_rng(seed)
    grid, boxes = rng.normal(0, 0.05, (count, 6, 6, 5)), np.zeros((count, 2, 4))
    classes, attributes = rng.integers(0, 2, (count, 2)), np.zeros((count, 2, 3))
    for photo in range(count):
        (x, y), (w, h), attribute = rng.integers(0, 4, 2), rng.integers(2, 4, 2), rng.integers(2)
        grid[photo, y : y + h, x : x + w, [classes[photo, 0], 2 + attribute]] += 2
        boxes[photo, 0] = np.array([x, y, x + w, y + h]) / 6
        attributes[photo, 0, attribute] = 1
    photos = {"grid": grid.astype("float32"), "pooled": grid.mean((1, 2), "float32")}
    return photos, {"boxes": boxes.astype("float32"), "classes": classes, "attributes": attributes}


@pytest.fixture(scope="module")
def trained():
    keras.utils.set_random_seed(0)
    model = AttributeDetector(2, 3, **SMALL, attribute_weight=3)
    photos, labels = scenes(256, 0)
    model.adapt(labels["attributes"].sum((0, 1)), **photos)  # The third has no example.
    model.compile(keras.optimizers.Adam(0.005))
    history = model.fit(photos | labels, epochs=14, batch_size=16, verbose=0).history
    assert all(history[name][-1] < history[name][0] for name in LOSS_TERMS)
    return model


def test_it_learns_boxes_classes_and_attributes_of_new_scenes(trained):
    photos, labels = scenes(40, 1)
    found = {name: value[:, 0] for name, value in trained.predict_on_batch(photos).items()}
    assert np.mean(np.abs(found["boxes"] - labels["boxes"][:, 0]).max(axis=1) < 0.1) >= 0.85
    assert np.mean(found["classes"] == labels["classes"][:, 0]) >= 0.95
    assert np.mean((found["attributes"] > 0.3) == labels["attributes"][:, 0]) >= 0.95


def test_a_class_is_learned_from_photos_that_mark_no_other():
    """Each photo has both classes, and a box for only one."""
    keras.utils.set_random_seed(0)
    rng, grid = np.random.default_rng(0), np.zeros((128, 6, 6, 5), "float32")
    boxes = np.zeros((128, 2, 4), "float32")
    for photo, tops in enumerate(rng.integers(0, 4, (128, 2))):
        for kind, (x, y) in enumerate(zip(rng.permutation([0, 4]), tops, strict=True)):
            grid[photo, y : y + 2, x : x + 2, kind] = 2
            boxes[photo, kind] = np.array([x, y, x + 2, y + 2]) / 6
    photos, marked = {"grid": grid, "pooled": grid.mean((1, 2))}, np.arange(128) % 2
    labels = {"boxes": boxes[np.arange(128), marked, None], "classes": marked[:, None]}
    model = AttributeDetector(2, 0, **SMALL, mentioned_classes=1)
    model.compile(keras.optimizers.Adam(0.005))
    model.fit(photos | labels, epochs=16, batch_size=16, verbose=0)
    found = model.predict_on_batch(photos)
    sure = [
        sorted(x[scores > 0.7]) for x, scores in zip(found["classes"], found["scores"], strict=True)
    ]
    assert np.mean([{*x} == {0, 1} and x.count(1) == 1 for x in sure]) > 0.8


def test_the_output_has_a_fixed_shape_and_a_mask(trained):
    photos, _ = scenes(3, 2)
    found = trained.predict_on_batch(photos)
    shapes = {name: value.shape[2:] for name, value in found.items() if value.shape[:2] == (3, 20)}
    rows = {"classes": (), "scores": (), "mask": ()}
    assert shapes == rows | {"boxes": (4,), "features": (5,), "attributes": (3,)}
    assert np.all(np.diff(found["scores"]) <= 0)
    assert 0 <= found["boxes"].min() <= found["boxes"].max() <= 1
    real = found["boxes"][..., 2] > found["boxes"][..., 0]
    np.testing.assert_array_equal(
        found["mask"], (found["scores"] > 0.5) | (np.arange(20) < 10) & real
    )
    alone = trained.predict_on_batch({name: value[1:2] for name, value in photos.items()})
    np.testing.assert_allclose(alone["boxes"][0, :3], found["boxes"][1, :3], atol=1e-4)


def test_it_survives_save_and_load(trained, tmp_path):
    photos, _ = scenes(2, 3)
    trained.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.settings == trained.settings
    for name, value in trained(photos).items():
        np.testing.assert_array_equal(loaded(photos)[name], value)
    assert len(named_weights(trained)) == len(trained.weights)


def test_the_loss_is_equation_1_and_each_set_masks_what_it_cannot_supply(trained):
    photos, labels = scenes(4, 4)

    def terms(**changes):
        return {name: float(x) for name, x in trained(photos | labels | changes).items()}

    whole = terms()
    assert min(whole.values()) > 0
    total = sum(whole.values()) + (3 - 1) * whole["attribute_loss"]
    assert float(trained.compute_loss(y_pred=trained(photos | labels))) == pytest.approx(total)
    assert terms(attributes=np.full((4, 2, 3), -1)) == whole | {"attribute_loss": 0}
    only_attributes = dict.fromkeys(whole, 0) | {"attribute_loss": whole["attribute_loss"]}
    assert terms(classes=np.full((4, 2), -1)) == only_attributes
    empty = terms(boxes=np.zeros((4, 2, 4), "float32"))
    assert empty["box_loss"] == empty["rpn_box_loss"] == 0 < empty["class_loss"] < np.inf


def test_xla_gives_the_same_loss_and_gradients(trained):
    photos, labels = scenes(2, 5)

    def step(inputs):
        with tf.GradientTape() as tape:
            loss = tf.add_n(list(trained(inputs).values()))
        return loss, tape.gradient(loss, trained.backbone.cell_layer.kernel)

    compiled = tf.function(step, jit_compile=True)(photos | labels)
    for found, wanted in zip(compiled, step(photos | labels), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-4)


@pytest.mark.slow
def test_a_resnet_is_fine_tuned_but_for_its_start_and_its_statistics(tmp_path):
    resnet = {"name": "timm/resnet18.a1_in1k", "short_side": 64, "long_side": 96}
    model = AttributeDetector(2, 3, **SMALL, resnet=resnet)
    before = {name: weight.numpy() for name, weight in named_weights(model).items()}
    assert len(before) == len(model.weights)
    image = np.random.default_rng(0).integers(0, 256, (2, 64, 96, 3), "uint8")
    photos = {"image": image, "image_size": np.array([[64, 96], [64, 70]])}
    model.compile(keras.optimizers.SGD(0.01, 0.9))
    model.fit(photos | scenes(2, 0)[1], verbose=0)
    moved = " ".join(n for n, w in named_weights(model).items() if np.any(w.numpy() != before[n]))
    assert all(part in moved for part in ("body/stack1", "last_stage/stack3", "proposer"))
    assert not any(part in moved for part in ("stack0", "conv1", "_bn"))
    model.save(tmp_path / "model.keras")
    found = keras.saving.load_model(tmp_path / "model.keras")(photos)
    assert found["features"].shape == (2, 20, 512)
    np.testing.assert_array_equal(found["boxes"], model(photos)["boxes"])


def test_bad_settings_and_missing_labels_are_named():
    with pytest.raises(UsageError, match="score_threshold"):
        AttributeDetector(2, 3, score_threshold=2)
    model = AttributeDetector(1, 0, **SMALL)
    model.compile("sgd")
    with pytest.raises(ValueError, match="needs `boxes` and `classes`"):
        model.fit(scenes(2, 0)[0], verbose=0)
