"""A loss that is the same however its batch is divided among devices."""

from collections.abc import Mapping

import keras

from keras_stylecap.core.tensor import Tensor

Sums = dict[str, Tensor]
EXAMPLES = "examples"


class SummedLossModel(keras.Model):
    """Its loss is a function of float32 sums over the batch, one of which counts the `EXAMPLES`."""

    @property
    def coupling_sums(self) -> tuple[str, ...]:
        """Sums that the loss is not linear in, so replicas add them up before the gradient."""
        return ()

    def loss_sums(self, inputs: Mapping[str, Tensor], training: bool) -> Sums:
        """Runs the model on a batch, or on a part of one."""
        raise NotImplementedError

    def loss_from(self, sums: Sums) -> Tensor:
        raise NotImplementedError

    def track(self, sums: Sums) -> None:
        """Updates the metrics of the loss's terms."""
        raise NotImplementedError
