"""The detector's parts, each against a plain NumPy version."""

import numpy as np
import pytest
import tensorflow as tf
from scipy.ndimage import map_coordinates
from sklearn.metrics import average_precision_score

from keras_stylecap.data.labelled_boxes import BoxedPhoto, LabelledBox
from keras_stylecap.evaluation.metrics.detection import average_precision, box_scores
from keras_stylecap.models.detector import boxes, losses
from keras_stylecap.models.detector.sampling import sample
from keras_stylecap.vision.regions import Regions


def random_boxes(rng, *shape, size=96):
    corners = np.sort(rng.uniform(0, size, (*shape, 2, 2)), axis=-2)
    return corners.reshape(*shape, 4).astype("float32")


def iou(a, b):
    shared = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared)


def test_anchors_are_centred_on_cells_with_each_size_and_ratio():
    anchors = boxes.make_anchors(3, [20, 100], [0.5, 2]).reshape(3, 3, 2, 2, 4)
    for row, column, size, ratio in np.ndindex(3, 3, 2, 2):
        y0, x0, y1, x1 = anchors[row, column, size, ratio]
        found = [(y0 + y1) / 2, (x0 + x1) / 2, (y1 - y0) * (x1 - x0), (x1 - x0) / (y1 - y0)]
        wanted = [16 * row + 8, 16 * column + 8, [400, 10000][size], [0.5, 2][ratio]]
        assert found == pytest.approx(wanted, rel=1e-4)


def test_roi_align_samples_bin_centres_up_to_the_edges():
    rng = np.random.default_rng(0)
    cells, regions = rng.normal(size=(2, 6, 6, 1)).astype("float32"), random_boxes(rng, 2, 9)
    regions[0, :2] = [[0, 0, 5, 5], [90, 90, 96, 96]]
    crops = boxes.roi_align(tf.constant(cells), tf.constant(regions), 3).numpy()
    for photo, region in np.ndindex(2, 9):
        low, high = regions[photo, region].reshape(2, 2, 1)
        centres = (low + (high - low) * (np.arange(3) + 0.5) / 3) / 16 - 0.5
        places = np.meshgrid(*centres, indexing="ij")
        wanted = map_coordinates(cells[photo, ..., 0], places, order=1, mode="nearest")
        np.testing.assert_allclose(crops[photo, region, ..., 0], wanted, atol=1e-4)


def test_cell_shares_count_pixels():
    inside = np.zeros((96, 96))
    inside[5:40, 30:91] = 1
    wanted = inside.reshape(6, 16, 6, 16).sum(axis=(1, 3)).ravel() / inside.sum()
    shares = boxes.cell_shares(tf.constant([[[5.0, 30, 40, 91], [0, 0, 0, 0]]]), 6)
    np.testing.assert_allclose(shares[0], [wanted, 0 * wanted], atol=1e-6)


@pytest.mark.parametrize(
    ("given", "count", "limit"), [(150, 20, 0.5), (150, 100, 0.2), (5, 9, 0.3)]
)
def test_suppression_is_greedy(given, count, limit):
    candidates = random_boxes(np.random.default_rng(count), 2, given)
    scores = np.tile(np.linspace(1, 0.1, given, dtype="float32"), (2, 1))
    index, is_real = boxes.suppress(tf.constant(scores), tf.constant(candidates), count, limit)
    for own, found, real in zip(candidates, index.numpy(), is_real.numpy(), strict=True):
        kept = []
        for i, box in enumerate(own):
            if all(iou(box, own[j]) < limit for j in kept):
                kept.append(i)
        assert found[real].tolist() == kept[:count]


def test_the_best_anchor_of_a_true_box_is_an_object_and_padding_claims_none():
    anchors = tf.constant(
        [[[0.0, 0, 10, 10], [20, 20, 40, 40], [50, 50, 60, 60], [50, 50, 60, 70]]]
    )
    truth = tf.constant([[[0.0, 0, 0, 0], [22, 22, 26, 26], [50, 50, 60, 60]]])
    index, verdict, _ = boxes.match(anchors, truth, (0.3, 0.7), best_counts=True)
    assert verdict[0].numpy().tolist() == [-1, 1, 1, 0]
    assert index[0, 1:3].numpy().tolist() == [1, 2]


@pytest.mark.parametrize("seed", range(6))
def test_a_sample_has_its_share_of_objects_first_and_nothing_ignored(seed):
    rng = np.random.default_rng(seed)
    verdict = rng.choice([-1, 0, 1], (3, 30), p=rng.dirichlet([1, 1, 1]))
    chosen = sample(tf.constant(verdict, "int32"), rng.random((3, 30), "float32"), 16, 0.25)
    for own, index, is_object, is_real in zip(verdict, *map(np.asarray, chosen), strict=True):
        objects = min(4, sum(own == 1))
        assert own[index[is_real]].tolist() == ([1] * objects + [-1] * sum(own == -1))[:16]
        assert is_object.tolist() == [True] * objects + [False] * (16 - objects)
        assert len(set(index)) == 16


def test_attribute_losses_follow_their_formulas_and_survive_an_attribute_with_no_example():
    counts, beta = np.array([1, 50, 0]), 0.9
    weights = losses.balanced_weights(counts, beta)
    raw = (1 - beta) / (1 - beta ** counts[:2])
    np.testing.assert_allclose(weights, [*(2 * raw / raw.sum()), 0], rtol=1e-6)

    labels = np.array([[1, 1, 0], [0, 1, -1], [0, 0, 0], [-1, -1, -1]], "float32")
    logits = np.random.default_rng(0).normal(size=(4, 3)).astype("float32")
    p = 1 / (1 + np.exp(-logits))
    positive, negative = -np.log(p) * (labels == 1), -np.log(1 - p) * (labels == 0)
    by_region = ((positive + negative).mean(axis=1) * ((labels == 1) @ weights))[:2].mean()
    by_label = (positive * weights / weights[1] + negative)[:3].mean()
    for name, wanted in (("region", by_region), ("label", by_label)):
        loss = losses.ATTRIBUTE_LOSSES[name]
        assert float(loss(logits, labels, weights)) == pytest.approx(wanted, rel=1e-5)
        assert float(loss(logits[3:], labels[3:], weights)) == 0
        assert np.isfinite(loss(logits, labels * 0, losses.balanced_weights(counts * 0, beta)))


def test_the_box_loss_is_smooth_l1_and_counts_only_objects():
    deltas = tf.constant([[0.5, -3, 0, 0], [1, 1, 1, 1]])
    wanted = tf.constant([[0.0, 0, 0, 0], [np.nan] * 4])
    found = losses.box_loss(deltas, wanted, tf.constant([True, False]), 1)
    np.testing.assert_allclose(found, [0.125 + 2.5, 0])
    found = losses.box_loss(deltas, wanted, tf.constant([True, False]), 2)
    np.testing.assert_allclose(found, [0.0625 + 2, 0])


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_is_scikit_learns_with_ties(seed):
    rng = np.random.default_rng(seed)
    scores, positive = rng.integers(0, 12, 60) / 12, rng.random(60) < 0.3
    wanted = 100 * average_precision_score(positive, scores)
    assert average_precision(scores, positive) == pytest.approx(wanted)


def test_box_scores_of_a_case_worked_out_by_hand():
    dog, cat, speck = (0, 0, 0.5, 0.5), (0.5, 0.5, 1, 1), (0, 0.9, 0.1, 1)
    truth = [LabelledBox(dog, "dog"), LabelledBox(cat, "cat"), LabelledBox(speck, "fly")]
    # The dog overlaps by 0.72, so it passes 5 of 10 thresholds. The cat is eleventh; no fly.
    rows = [(0, 0, 0.5, 0.36), *[cat] * 10]
    labels = np.array(["dog", *["cow"] * 9, "cat"])
    found = Regions(np.array(rows), labels, np.linspace(0.9, 0.1, 11), *[np.zeros(0)] * 4)
    scores = box_scores([found], [BoxedPhoto("a.jpg", tuple(truth))])
    assert scores == pytest.approx({"box_ap": 50, "box_ap50": 200 / 3, "large_recall": 50})
