"""Keras's `compile`, `fit` and `export`, for a model whose input holds its targets."""

import inspect
import sys
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, ClassVar

import keras

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.models.index_ranges import check_indices

SAMPLE_WEIGHT = "sample_weight"  # The key, in the input, of the weight of each example's loss.


class DictModel(keras.Model):
    """Honours each of Keras's arguments, or refuses it by name."""

    free_axes: ClassVar[Mapping[str, tuple[int, ...]]] = {}  # Of any size in an export, as 0 is.
    unexported: ClassVar[tuple[str, ...]] = (SAMPLE_WEIGHT,)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.measured_outputs: frozenset[str] = frozenset()  # Those that `compile` gave metrics.
        self._last_call = SimpleNamespace(specs={})  # Keras and TensorFlow would track a dict.

    def index_ranges(self) -> dict[str, range]:
        """The values allowed in each input that is an index."""
        return {}

    def metric_targets(self, x: Any, sample_weight: Any) -> dict[str, tuple[Tensor, Tensor]]:
        """The target and the weights of each output whose target is in the input."""
        return {}

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(inputs, Mapping):
            check_indices(inputs, self.index_ranges())
            self._last_call.specs = {
                name: self._spec(name, values)
                for name, values in inputs.items()
                if name not in self.unexported and len(getattr(values, "shape", ()))
            }
        return super().__call__(inputs, *args, **kwargs)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        given = inspect.signature(super().compile).bind(*args, **kwargs).arguments
        for name in ("loss", "loss_weights"):
            if given.get(name) is not None:
                raise UsageError(
                    f"{type(self).__name__} holds its own loss, so `compile` takes no `{name}`. "
                    "Weigh its terms in its settings, or add one with `add_loss` in a subclass."
                )
        metrics = [given[name] for name in ("metrics", "weighted_metrics") if given.get(name)]
        if not all(isinstance(by_output, Mapping) for by_output in metrics):
            raise UsageError('Give `metrics` by the name of an output: {"logits": [...]}.')
        super().compile(*args, **kwargs)
        if metrics:  # Otherwise Keras keeps those of an earlier `compile`.
            self.measured_outputs = frozenset().union(*metrics)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        """As Keras's own, which does nothing for a class that has its own `compile`."""
        self.compile(**keras.saving.deserialize_keras_object(config))
        if self.optimizer:
            self.optimizer.build(self.trainable_variables)

    def fit(self, *args: Any, **kwargs: Any) -> Any:
        return self._with_checked_data(super().fit, *args, **kwargs)

    def evaluate(self, *args: Any, **kwargs: Any) -> Any:
        return self._with_checked_data(super().evaluate, *args, **kwargs)

    def predict(self, *args: Any, **kwargs: Any) -> Any:
        return self._with_checked_data(super().predict, *args, **kwargs)

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        """An output's target is in `y` or else in `metric_targets`."""
        if not self.measured_outputs:
            return super().compute_metrics(x, y, y_pred, sample_weight)
        sample_weight = sample_weight_of(x, sample_weight)
        own = self.metric_targets(x, sample_weight)
        given = {} if y is None else y
        if not isinstance(given, Mapping):
            given = dict.fromkeys(self.measured_outputs, y)
        targets = {name: target for name, (target, _) in own.items()} | dict(given)
        if lacking := self.measured_outputs - (targets.keys() & y_pred.keys()):
            raise UsageError(
                f"`metrics` names {', '.join(sorted(lacking))}, which needs to be both an output "
                f"in training ({', '.join(sorted(y_pred))}) and a key of `y`."
            )
        weights = {name: own[name][1] if name in own else sample_weight for name in y_pred}
        # Keras looks up a target for every output, even for one that has no metric.
        targets = {name: targets.get(name, output) for name, output in y_pred.items()}
        return super().compute_metrics(x, targets, y_pred, weights)

    def export(
        self,
        filepath: Any,
        format: str = "tf_saved_model",
        verbose: bool | None = None,
        input_signature: Any = None,
        **kwargs: Any,
    ) -> None:
        """The network alone. By default it takes the inputs of its last call, as in `fit`."""
        if input_signature is None and self._last_call.specs:
            input_signature = [dict(self._last_call.specs)]
        super().export(filepath, format, verbose, input_signature, **kwargs)

    def _spec(self, name: str, values: Tensor) -> keras.InputSpec:
        shape = list(values.shape)
        for axis in (0, *self.free_axes.get(name, ())):
            shape[axis] = None
        dtype = keras.backend.standardize_dtype(values.dtype).replace("float64", "float32")
        return keras.InputSpec(dtype, tuple(shape), name=name)

    def _with_checked_data(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(method).bind(*args, **kwargs)
        given = call.arguments
        if given.get("class_weight") is not None:
            raise UsageError("`class_weight` is not supported. Give `sample_weight`.")
        given["x"], weights = self._checked(given.get("x"), given.pop(SAMPLE_WEIGHT, None))
        if weights is not None:
            given[SAMPLE_WEIGHT] = weights
        if given.get("validation_data") is not None:
            x, y, weights = keras.utils.unpack_x_y_sample_weight(given["validation_data"])
            x, weights = self._checked(x, weights)
            given["validation_data"] = (x, y, weights)
        return method(*call.args, **call.kwargs)

    def _checked(self, x: Any, sample_weight: Any) -> tuple[Any, Any]:
        """Checks indices outside XLA. Weights move into `x`: with no `y`, Keras would drop them."""
        if isinstance(x, Mapping):
            check_indices(x, self.index_ranges())
            weights = sample_weight_of(x, sample_weight)
            return x if weights is None else {**x, SAMPLE_WEIGHT: weights}, None
        tf = sys.modules.get("tensorflow")
        if tf and isinstance(x, tf.data.Dataset):
            x = x.map(tf.autograph.experimental.do_not_convert(lambda *x: self._checked_batch(*x)))
        return x, sample_weight

    def _checked_batch(self, x: Any, *rest: Any) -> Any:
        if isinstance(x, Mapping):
            check_indices(x, self.index_ranges())
        return (x, *rest) if rest else x


def sample_weight_of(x: Mapping[str, Any] | None, sample_weight: Any) -> Any:
    """From Keras's argument or from the input, or `None`."""
    own = (x or {}).get(SAMPLE_WEIGHT)
    if isinstance(sample_weight, Mapping) or not (own is None or sample_weight is None):
        raise UsageError("Give one array as `sample_weight`: as an argument, or in the input.")
    return own if sample_weight is None else sample_weight
