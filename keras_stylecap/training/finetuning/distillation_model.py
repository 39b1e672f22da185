"""Learning new captions while distilling the old styles, whose training data is not at hand."""

from collections.abc import Mapping
from typing import Any

import keras
from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.caption_model import CaptionModel
from keras_stylecap.text.vocabulary import PAD

Batch = Mapping[str, Tensor]


class DistillationModel(keras.Model):
    """Trains `model` on the batch `new`, and to predict as `teacher` does on `replayed`.

    The teacher is the model as it was, with the same words and styles.
    """

    def __init__(self, model: CaptionModel[Any], teacher: CaptionModel[Any]) -> None:
        super().__init__()
        self.model, self.teacher = model, teacher
        self.teacher.trainable = False
        self.built = True

    def call(self, batches: Mapping[str, Batch], training: bool = False) -> Tensor:
        """The loss."""
        if training:
            loss = self.model.loss_from(self.model.loss_sums(batches["new"], training=True))
            return (
                loss + self._distillation_loss(batches["replayed"])
                if "replayed" in batches
                else loss
            )
        sums = self.model.loss_sums(_without_latents(batches["new"]), training=False)
        return self.model.loss_from(sums)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        return y_pred

    def _distillation_loss(self, batch: Batch) -> Tensor:
        """The KL divergence of each next word from the teacher's, summed over a caption."""
        batch = _without_latents(batch)
        # Both run without dropout, so this loss is zero until the model's weights change.
        ours, theirs = (ops.log_softmax(x(batch)["logits"]) for x in (self.model, self.teacher))
        theirs = ops.stop_gradient(theirs)
        real = ops.cast(ops.not_equal(batch["tokens"][:, 1:], PAD), "float32")
        return ops.mean(ops.sum(real * ops.sum(ops.exp(theirs) * (theirs - ours), -1), -1))


def _without_latents(batch: Batch) -> Batch:
    """Sets the latents to the prior's mean, which is also where captions are ranked."""
    return {**batch, "informed": ops.zeros_like(batch["style"], "bool")}
