"""Mixed precision computes in 16 bits, but for the softmaxes, the KL and the weights."""

import numpy as np
import pytest
import tensorflow as tf
from replica_toys import copying, detector, optimizer, senti_attend, style_seqcvae

from keras_stylecap.training.config import MachineSettings
from keras_stylecap.training.replicas import Replicas
from keras_stylecap.training.trainer import Trainer

SOFTMAXES = {"Softmax", "SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"}


def types_of(kinds, graph):
    nodes = [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
    return {tf.as_dtype(node.attr["T"].type).name for node in nodes if node.op in kinds}


@pytest.mark.parametrize(
    ("problem", "dtype"),
    [
        (senti_attend, "float16"),
        (copying, "float16"),
        (style_seqcvae, "bfloat16"),
        (detector, "bfloat16"),
    ],
)
def test_a_step_is_close_to_that_of_float32(problem, dtype):
    model, batches = problem()
    batch = next(iter(batches.dataset(range(1))))
    strategy = Replicas().strategy
    trainer = Trainer(model, optimizer, strategy, MachineSettings(precision=f"mixed_{dtype}"))
    if dtype == "float16":
        trainer.optimizer.dynamic_scale.assign(128)  # A run finds one that fits by itself.
    trainer.wants_norm.assign(True)
    step = tf.function(trainer.train_step, autograph=False).get_concrete_function(batch)
    graph = step.graph.as_graph_def()
    assert types_of({"MatMul"}, graph) == {dtype}
    assert types_of(SOFTMAXES, graph) == {"float32"}
    assert {weight.dtype for weight in trainer.weights} == {"float32"}

    found, wanted = step(batch), model.loss_sums(batch, training=True)
    norm = found.pop("gradient_norm")
    assert {value.dtype.name for value in found.values()} == {"float32"}
    assert {k: float(v) for k, v in found.items()} == {
        k: pytest.approx(float(v), rel=0.03) for k, v in wanted.items()
    }
    full = Trainer(model, optimizer, strategy, MachineSettings())
    full.wants_norm.assign(True)
    assert float(norm) == pytest.approx(float(full.train_step(batch)["gradient_norm"]), rel=0.1)
    moved, exact = (
        np.concatenate(
            [(a - b).ravel() for a, b in zip(x.get_weights(), model.get_weights(), strict=True)]
        )
        for x in (trainer, full)
    )
    assert np.linalg.norm(moved - exact) < 0.1 * np.linalg.norm(exact)
