"""Tiny training problems. Run as a program, it is a worker, or a machine with two devices."""

import pickle
import sys
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from toys import toy_concepts

from keras_stylecap import AttributeDetector, SentiAttend, StyleSeqCVAE
from keras_stylecap.data.batches import BoxBatches, CaptionBatches, Example
from keras_stylecap.models.detector.boxes import model_garden_ops
from keras_stylecap.models.summed_loss_model import EXAMPLES, SummedLossModel
from keras_stylecap.text.vocabulary import END, START
from keras_stylecap.training.config import FitSettings, MachineSettings
from keras_stylecap.training.optimizer import build_optimizer
from keras_stylecap.training.replicas import Replicas
from keras_stylecap.training.trainer import Trainer
from keras_stylecap.vision.concept_table import Slots

STEPS = 20
SIZES = {"hidden_dim": 8, "word_dim": 6, "attention_dim": 5}
# Unlike Adam, SGD shows a gradient of the wrong scale. The limit clips some of the steps.
FIT = FitSettings(
    optimizer="sgd", learning_rate=0.02, clip_norm=3, weight_decay=0.1, schedule="cosine"
)


class Features:
    def __init__(self, **arrays):
        self.arrays = {name: array.astype("float32") for name, array in arrays.items()}
        self.shapes = {name: array.shape[1:] for name, array in arrays.items()}

    def __call__(self, photos):
        rows = list(photos)
        return {name: array[rows] for name, array in self.arrays.items()}


def captions(count, batch_size, **more):
    """Of several lengths. Each batch has one of the longest, so that XLA compiles few shapes."""
    rng = np.random.default_rng(0)
    words = [rng.integers(4, 12, 3 if i else 1) for i in range(count)]
    examples = [Example(i, i % 3, [START, *own, END]) for i, own in enumerate(words)]
    features = Features(regions=rng.normal(size=(count, 4, 9)), **more)
    return CaptionBatches(examples, features, batch_size, {}, seed=0)


def senti_attend():
    """CaptionBatches of 2, 2 and 1, whose last leaves a replica with nothing."""
    keras.utils.set_random_seed(0)
    # Untied, the embedding's gradient is sparse, and Keras's own step takes its norm wrongly.
    model = SentiAttend(12, 3, 9, **SIZES, style_dim=4, output="tied", dropout=0, style_dropout=0)
    return model, captions(5, 2)


class Names:
    """Stands in for a `ConceptTable` whose first name is the words 5 and 9."""

    def model_inputs(self, slots):
        return {name: x[slots.rows] for name, x in toy_concepts(photos=5).items()}


def copying():
    keras.utils.set_random_seed(0)
    model = SentiAttend(
        12, 3, 9, **SIZES, style_dim=4, concept_dim=4, output="tied", dropout=0, style_dropout=0
    )
    plain, copies = captions(5, 2), [0, 1, 1, 0, 0]
    examples = [
        Example(i, i % 3, [START, 5, 9, 4 + i, END], copies, copies, Slots(i, 1), 0.2 * i)
        for i in range(5)
    ]
    return model, CaptionBatches(examples, plain.photo_inputs, 2, {}, 0, Names())


def style_seqcvae():
    """Shards of 2 and 1. In some steps, only one of them has more KL than is free."""
    keras.utils.set_random_seed(0)
    model = StyleSeqCVAE(12, 3, 9, **SIZES, latent_dim=2, kl_weight=1, free_nats=0.15)
    return model, captions(6, 3, noise=np.zeros((6, 4, 2)))


def detector():
    """Photos with different numbers of boxes. Everything is sampled, so that noise has no say."""
    model_garden_ops()  # Its import draws random numbers.
    keras.utils.set_random_seed(0)
    grid = {"side": 4, "depth": 5, "cell_dim": 4, "map_dim": 2, "head_dim": 8}
    sampling = {"train_proposals": [16, 6], "object_share": 1, "anchor_sizes": [32]}
    model = AttributeDetector(2, 3, grid=grid, crop_size=2, **sampling)
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 0.4, (6, 2, 2))
    boxes = np.concatenate([corners, corners + rng.uniform(0.3, 0.6, (6, 2, 2))], axis=-1)
    boxes[::2, 1] = 0
    classes = rng.integers(0, 2, (6, 2), "int32")
    classes[1] = -1
    labels = {"boxes": boxes.astype("float32"), "classes": classes}
    labels["attributes"] = rng.integers(-1, 2, (6, 2, 3), "int8")
    features = Features(grid=rng.normal(size=(6, 4, 4, 5)), pooled=rng.normal(size=(6, 5)))
    return model, BoxBatches([(range(6), 1)], labels, features, 2, 0, False)


class Probe(SummedLossModel):
    """Each caption has a weight of its own, whose gradient is the noise that the caption got."""

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.drawn = self.add_weight((2,), "zeros")
        self.seeds = keras.random.SeedGenerator(1)
        self.built = True

    def loss_sums(self, inputs, training):
        noise = keras.random.normal(ops.shape(inputs["style"]), seed=self.seeds)
        total = ops.sum(noise * ops.take(self.drawn, inputs["style"]))
        return {"total": total, EXAMPLES: ops.sum(ops.ones_like(noise))}

    def loss_from(self, sums):
        return sums["total"]

    def track(self, sums):
        pass


PROBLEMS = (senti_attend, copying, style_seqcvae, detector)
optimizer = partial(build_optimizer, FIT, 1)


def trained(model, batches, replicas, steps=STEPS, optimizer=optimizer, callbacks=(), **machine):
    trainer = Trainer(model, optimizer, replicas.strategy, MachineSettings(**machine))
    data = replicas.distribute(partial(batches.dataset, range(steps)))
    trainer.fit(data, steps_per_epoch=steps, shuffle=False, verbose=0, callbacks=list(callbacks))
    return trainer


def noise_by_step(replicas):
    """[steps, captions]. It goes through float16's loss scaling too."""
    seen = [np.zeros(2)]

    class Watch(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs):
            seen.append(self.model.get_weights()[0])

    sgd, machine = partial(keras.optimizers.SGD, 1.0), {"precision": "mixed_float16"}
    trained(Probe(), captions(2, 2), replicas, 3, sgd, [Watch()], jit_compile=True, **machine)
    return np.diff(seen, axis=0)


def is_xla(trainer):
    """Whether the traced step calls one compiled function for each local device's gradients."""
    [step] = trainer.step_function._list_all_concrete_functions()
    calls = [op for op in step.graph.get_operations() if op.type.endswith("PartitionedCall")]
    gradients = [op for op in calls if "gradients" in op.get_attr("f").name]
    devices = trainer.strategy.extended.worker_devices
    return [op.node_def.attr["_XlaMustCompile"].b for op in gradients] == [True] * len(devices)


def two_replicas(strategy):
    if strategy == "mirrored":
        [cpu] = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(
            cpu, [tf.config.LogicalDeviceConfiguration()] * 2
        )
    replicas = Replicas.named(strategy)
    assert replicas.strategy.num_replicas_in_sync == 2
    return replicas


def main(strategy, out):
    replicas = two_replicas(strategy)
    results = {"noise": noise_by_step(replicas)}
    for problem in PROBLEMS:
        trainer = trained(*problem(), replicas, jit_compile=True)
        assert is_xla(trainer)
        results[problem.__name__] = trainer.get_weights(), trainer.history.history
    results["agree"] = [replicas.agree_on(text) for text in ("same", out)]
    Path(out).write_bytes(pickle.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
