"""The fit scripts' training step against PyTorch's, with the paper's optimizer."""

from collections.abc import Callable
from functools import partial

import numpy as np
import tensorflow as tf
import torch

from benchmarks.flops import count_flops
from benchmarks.timing import GRAPH, OURS, TORCH, Race, check_same, race
from benchmarks.torch_models import TorchSeqCVAE
from benchmarks.workload import Size
from keras_stylecap import StyleSeqCVAE
from keras_stylecap.data.shard import WEIGHT
from keras_stylecap.training.config import FitSettings, MachineSettings
from keras_stylecap.training.optimizer import build_optimizer
from keras_stylecap.training.trainer import Trainer

FIT = FitSettings(optimizer="sgd", learning_rate=0.015, momentum=0.9, clip_norm=12.5)


def train_step(work: str, size: Size, batch: dict[str, np.ndarray], repeats: int) -> Race:
    """Both sides get the same batch."""
    model = size.model(StyleSeqCVAE)
    rival, tokens = TorchSeqCVAE(model), torch.tensor(batch["tokens"]).long().flatten(0, -2)
    regions = torch.tensor(batch["regions"])
    styles = torch.tensor(batch["style"]).repeat_interleave(len(tokens) // len(regions))
    noise_shape = (len(tokens), tokens.shape[1] - 1, model.latent_dim)

    def their_pass(noise: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return rival.forward(rival.read(regions, styles), tokens, noise)

    with torch.inference_mode():
        logits, loss = their_pass(noise := torch.randn(noise_shape))
    output = model(batch | {"noise": noise.numpy()})
    check_same("logits in training", output["logits"], logits.numpy())
    check_same("loss", model.compute_loss(batch, y_pred=output), loss.numpy())

    optimizer = torch.optim.SGD(rival.parameters(), FIT.learning_rate, FIT.momentum)

    def their_step() -> None:
        optimizer.zero_grad()
        their_pass(torch.randn(noise_shape))[1].backward()
        torch.nn.utils.clip_grad_norm_(rival.parameters(), FIT.clip_norm or np.inf)
        optimizer.step()

    def our_step(xla: bool) -> Callable[[], object]:
        machine, strategy = MachineSettings(jit_compile=xla), tf.distribute.get_strategy()
        trainer = Trainer(model, partial(build_optimizer, FIT, 1), strategy, machine)
        trainer.make_train_function()
        batches = iter(tf.data.Dataset.from_tensors(batch | {WEIGHT: np.float32(1)}).repeat())
        return lambda: float(trainer.train_function(batches)["loss"])  # type: ignore[misc]

    def eager_passes() -> None:
        with tf.GradientTape() as tape:
            loss = model.loss_from(model.loss_sums(batch, training=True))
        tape.gradient(loss, model.trainable_variables)

    rivals = {OURS: our_step(True), GRAPH: our_step(False), TORCH: their_step}
    return race(
        f"Style-SeqCVAE, a training step on {len(tokens)} captions, {work}",
        rivals,
        repeats,
        count_flops(eager_passes),
    )
