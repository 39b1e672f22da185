"""Several devices and several workers must train the model that one device does."""

import pickle

import numpy as np
import pytest
import replica_toys
from processes import running, two_workers
from replica_toys import PROBLEMS, STEPS, captions, optimizer

from keras_stylecap import UsageError
from keras_stylecap.data.shard import WEIGHT, Shard
from keras_stylecap.training import replicas


def by_plain_keras(problem):
    """Keras's own training step, on whole batches and without XLA."""
    model, batches = problem()
    before = model.get_weights()
    model.compile(optimizer(), jit_compile=False)
    history = model.fit(batches.dataset(range(STEPS)).take(STEPS), shuffle=False, verbose=0)
    assert largest_gap(before, model.get_weights()) > 0.1
    return model.get_weights(), history.history


def largest_gap(weights, others):
    return np.max([np.abs(a - b).max() for a, b in zip(weights, others, strict=True)])


@pytest.mark.slow
def test_two_devices_and_two_workers_match_one_device_but_for_their_noise(tmp_path):
    chief, worker = two_workers()
    setups = {"devices": ("mirrored", {}), "chief": ("auto", chief), "worker": ("auto", worker)}
    programs = [
        ([replica_toys.__file__, strategy, tmp_path / name], environment)
        for name, (strategy, environment) in setups.items()
    ]
    with running(tmp_path, *programs) as wait:
        expected = {problem.__name__: by_plain_keras(problem) for problem in PROBLEMS}
        statuses, logs = wait()
    assert statuses == [0, 0, 0], logs
    for setup in setups:
        results = pickle.loads((tmp_path / setup).read_bytes())
        for model, (weights, history) in expected.items():
            gap = largest_gap(results[model][0], weights)
            print(f"{setup}, {model}: {gap:.1e}")
            assert gap < 1e-4, (setup, model)
            assert results[model][1] == {k: pytest.approx(v, rel=1e-4) for k, v in history.items()}
        assert len(np.unique(results["noise"].round(4))) == 6
        assert np.abs(results["noise"]).max() < 5
        assert results["agree"] == [True, setup == "devices"]


@pytest.mark.parametrize(("count", "batch_size", "shards"), [(11, 5, 2), (9, 4, 3), (3, 2, 8)])
def test_the_shards_hold_each_caption_once(count, batch_size, shards):
    batches = captions(count, batch_size, number=np.arange(count))
    seen = []
    for index in range(shards):
        elements = list(batches.dataset(range(1), [Shard(index, shards)]).as_numpy_iterator())
        assert len(elements) == batches.steps_per_epoch
        assert all(len(element["number"]) for element in elements)
        seen += [n for element in elements if element[WEIGHT] for n in element["number"]]
    assert sorted(seen) == list(range(count))


@pytest.mark.parametrize(("gpus", "mirrored"), [([], []), (["a"], []), (["a", "b"], [["a", "b"]])])
def test_several_gpus_are_mirrored_unless_one_device_is_asked_for(monkeypatch, gpus, mirrored):
    made = []
    monkeypatch.delenv("TF_CONFIG", raising=False)
    monkeypatch.setattr(replicas, "_devices", {"GPU": gpus}.get)
    monkeypatch.setattr(replicas.tf.distribute, "MirroredStrategy", made.append)
    for name in ("auto", "one_device"):
        replicas.Replicas.named(name)
    assert made == mirrored


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        "[]",
        '{"cluster": {"worker": ["localhost:1"]}}',
        '{"cluster": {"worker": ["localhost:1"]}, "task": {"type": "worker", "index": 1}}',
        '{"cluster": {"ps": ["localhost:1"]}, "task": {"type": "ps", "index": 0}}',
    ],
)
def test_a_bad_tf_config_is_named(monkeypatch, text):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(UsageError, match="TF_CONFIG"):
        replicas.Replicas.named("multi_worker")
