"""A loss that is the same however its batch is divided among devices."""

import warnings
from collections.abc import Mapping
from typing import Any

import keras
from keras import ops, tree

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.dict_model import DictModel, sample_weight_of
from keras_stylecap.models.index_ranges import nan_if_outside
from keras_stylecap.models.regularizers import (
    check_activity_regularizers,
    check_weight_regularizers,
)

Sums = dict[str, Tensor]
EXAMPLES = "examples"
ADDED_LOSS = "added_loss"


class SummedLossModel(DictModel):
    """Its loss is a function of float32 sums over the batch, one of which counts the `EXAMPLES`.

    Regularizers and `add_loss` count too. Each is taken to be a mean over the batch.
    """

    @property
    def coupling_sums(self) -> tuple[str, ...]:
        """Sums that the loss is not linear in, so replicas add them up before the gradient."""
        return ()

    def _sum_losses(self, x: Any, y_pred: Any, sample_weight: Any) -> Sums:
        raise NotImplementedError

    def loss_from(self, sums: Sums) -> Tensor:
        """The model's own loss, without what was added."""
        raise NotImplementedError

    def track(self, sums: Sums) -> None:
        """Updates the metrics of the loss's terms."""
        raise NotImplementedError

    def loss_sums(self, inputs: Mapping[str, Tensor], training: bool) -> Sums:
        """Runs the model on a batch, or on a part of one."""
        return self._all_sums(inputs, self(inputs, training=training), None)

    def total_loss(self, sums: Sums) -> Tensor:
        loss = self.loss_from(sums)
        return loss + sums[ADDED_LOSS] / sums[EXAMPLES] if ADDED_LOSS in sums else loss

    def add_loss(self, loss: Any) -> None:
        """Also takes a plain number."""
        super().add_loss(tree.map_structure(ops.convert_to_tensor, loss))

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        if y is not None and not self.measured_outputs:
            warnings.warn("`y` is not used: the loss's targets are in the input.", stacklevel=2)
        sums, replicas = _across_replicas(self._all_sums(x, y_pred, sample_weight))
        self.track(sums)
        loss = self.total_loss(sums)
        if replicas > 1:  # Keras adds up the replicas' losses, as it does their gradients.
            loss -= ops.stop_gradient(loss) * (1 - 1 / replicas)
        return nan_if_outside(loss, x or {}, self.index_ranges())

    def _all_sums(self, x: Any, y_pred: Any, sample_weight: Any) -> Sums:
        check_weight_regularizers(self)
        check_activity_regularizers(self)
        sums = self._sum_losses(x, y_pred, sample_weight_of(x, sample_weight))
        if added := [ops.sum(ops.cast(loss, "float32")) for loss in self.losses]:
            sums[ADDED_LOSS] = sum(added) * sums[EXAMPLES]
        return sums


def with_totals(sums: Sums, totals: Sums) -> Sums:
    """Each of a shard's `sums` that has a total gets that value, and keeps its own gradient."""
    return sums | {k: total + (sums[k] - ops.stop_gradient(sums[k])) for k, total in totals.items()}


def _across_replicas(sums: Sums) -> tuple[Sums, int]:
    """For Keras's own `fit` under a strategy: the whole batch's sums, and how many share it."""
    if keras.backend.backend() != "tensorflow":
        return sums, 1
    import tensorflow as tf

    context = tf.distribute.get_replica_context()
    if context is None or context.num_replicas_in_sync == 1:
        return sums, 1
    totals = context.all_reduce("SUM", tree.map_structure(ops.stop_gradient, sums))
    return with_totals(sums, totals), context.num_replicas_in_sync
