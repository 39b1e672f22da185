"""The one training step, for every model and every strategy."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.tensor import Tensor
from keras_stylecap.data.shard import WEIGHT
from keras_stylecap.models.index_ranges import check_indices
from keras_stylecap.models.regularizers import check_weight_regularizers
from keras_stylecap.models.summed_loss_model import EXAMPLES, SummedLossModel, Sums, with_totals
from keras_stylecap.training.config import MachineSettings

Batch = Mapping[str, Tensor]
GRADIENT_NORM = "gradient_norm"


class Trainer(keras.Model):
    """Trains a copy of `model` that is mirrored by `strategy`, and has the machine's precision.

    Keras's `fit` fails with several workers, and allows no XLA with several devices. A `Trainer` is
    made outside the strategy's scope, so that `fit` sees one device and leaves the rest to it. Its
    variables are the copy's, in the order of `model`'s.

    `fit` knows only whole epochs. To resume within one, set `steps_to_skip`: so many steps then do
    nothing, and take no batch.
    """

    train_function: Callable[[Iterator[Batch]], Any] | None
    test_function: Callable[[Iterator[Batch]], Any] | None

    def __init__(
        self,
        model: SummedLossModel,
        make_optimizer: Callable[[], keras.Optimizer],
        strategy: tf.distribute.Strategy,
        machine: MachineSettings,
    ) -> None:
        super().__init__()
        check_trainable(type(model))
        check_weight_regularizers(model)
        if model.measured_outputs:
            raise UsageError("The fit scripts' trainer cannot update the `metrics` of `compile`.")
        self.strategy, self.steps_to_skip = strategy, 0
        with strategy.scope():
            self.mirror = _copy(model, machine.precision)
            optimizer = make_optimizer()
            # Keras clips before it all-reduces. `train_step` all-reduces first, so skip Keras's.
            optimizer._all_reduce_sum_gradients = list
            if machine.precision == "mixed_float16":
                optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
            optimizer.build(self.mirror.trainable_variables)
        self.built = True
        self.compile(optimizer, jit_compile=machine.jit_compile)
        self.trackers = [keras.metrics.Mean(name="loss"), *model.metrics]
        self.track_terms = model.track
        # The last step's, before clipping. It costs a pass over the gradients, so it is on request.
        self.gradient_norm, self.wants_norm = tf.Variable(0.0), tf.Variable(False)
        compiled = tf.function(jit_compile=self.jit_compile, autograph=False)
        self._sums, self._gradients = compiled(self._sums_of), compiled(self._gradients_of)

    @property
    def metrics(self) -> list[keras.Metric]:
        return self.trackers

    def metric_totals(self) -> dict[str, tuple[float, float]]:
        """The total and the count of each mean, over this epoch so far."""
        return {x.name: (float(x.total), float(x.count)) for x in self._means()}

    def restore_metrics(self, totals: Mapping[str, tuple[float, float]]) -> None:
        for metric in self._means():
            total, count = totals.get(metric.name, (0.0, 0.0))
            metric.total.assign(total)
            metric.count.assign(count)

    def make_train_function(self, force: bool = False) -> None:
        if not self.train_function:
            self.step_function = self._on_replicas(self.train_step)
            self.train_function = self._step_or_skip

    def make_test_function(self, force: bool = False) -> None:
        self.test_function = self.test_function or self._on_replicas(self.test_step)

    def train_step(self, batch: Batch) -> Sums:
        """On each replica. XLA compiles the forward and backward pass, but not the all-reduce."""
        check_indices(batch, self.mirror.index_ranges())
        # Seed states are mirrored, so each replica offsets them to draw its own noise.
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        offset = tf.cast(replica, tf.int64) * [1, 0]
        seeds = [state + offset for state in self._seed_states()]
        totals = {}
        if self.strategy.num_replicas_in_sync > 1:
            rows = tf.shape(next(x for name, x in batch.items() if name != WEIGHT))[0]
            totals = {EXAMPLES: batch[WEIGHT] * tf.cast(rows, tf.float32)}
            if coupling := self.mirror.coupling_sums:
                totals |= self._sums(batch, seeds, True, coupling)
            totals = _all_reduce(totals)
        gradients, sums, seeds = self._gradients(batch, seeds, totals)
        gradients, sums = _all_reduce((gradients, sums))
        norm = tf.cond(self.wants_norm, lambda: tf.linalg.global_norm(gradients), lambda: 0.0)
        norm /= self.optimizer.scale_loss(tf.ones(()))
        self.optimizer.apply(gradients, self.mirror.trainable_variables)
        for state, seed in zip(self._seed_states(), seeds, strict=True):
            state.assign(seed - offset)
        return sums | {GRADIENT_NORM: norm}

    def test_step(self, batch: Batch) -> Sums:
        check_indices(batch, self.mirror.index_ranges())
        return _all_reduce(self._sums(batch, [], False, ()))

    def _means(self) -> list[keras.metrics.Mean]:
        return [metric for metric in self.metrics if isinstance(metric, keras.metrics.Mean)]

    def _step_or_skip(self, batches: Iterator[Batch]) -> Any:
        if not self.steps_to_skip:
            return self.step_function(batches)
        self.steps_to_skip -= 1
        return {"loss": 0.0}

    def _on_replicas(self, step: Callable[[Batch], Sums]) -> Callable[[Iterator[Batch]], Any]:
        def run(batches: Iterator[Batch]) -> dict[str, Tensor]:
            everywhere = self.strategy.run(step, (next(batches),))
            sums = self.strategy.experimental_local_results(everywhere)[0]
            self.trackers[0].update_state(self.mirror.total_loss(sums), sums[EXAMPLES])
            self.track_terms(sums)
            if GRADIENT_NORM in sums:
                self.gradient_norm.assign(sums[GRADIENT_NORM])
            return self.get_metrics_result()

        return tf.function(run, autograph=False)

    def _sums_of(
        self, batch: Batch, seeds: Sequence[Tensor], training: bool, only: Sequence[str]
    ) -> Sums:
        """The sums named in `only`, or all. XLA prunes the work for the others."""
        sums, _ = self._forward(batch, seeds, training)
        return {name: sums[name] for name in only or sums}

    def _gradients_of(
        self, batch: Batch, seeds: Sequence[Tensor], totals: Sums
    ) -> tuple[list[Tensor], Sums, list[Tensor]]:
        """This shard's part of the gradient of the whole batch's loss."""
        with tf.GradientTape() as tape:
            sums, seeds = self._forward(batch, seeds, training=True)
            loss = self.optimizer.scale_loss(self.mirror.total_loss(with_totals(sums, totals)))
        weights = [weight.value for weight in self.mirror.trainable_variables]
        gradients = tape.gradient(loss, weights, unconnected_gradients="zero")
        return [tf.convert_to_tensor(gradient) for gradient in gradients], sums, seeds

    def _forward(
        self, batch: Batch, seeds: Sequence[Tensor], training: bool
    ) -> tuple[Sums, list[Tensor]]:
        """The shard's sums, and the seed states after its random draws."""
        states = self._seed_states() if training else []
        # In this scope, Keras gives a regularizer only those weights that the scope was given.
        penalised = [(w, w) for w in self.mirror.trainable_weights if w.regularizer is not None]
        given = [*zip(states, seeds, strict=True), *penalised]
        with keras.StatelessScope(given, collect_losses=True) as scope:
            sums = self.mirror.loss_sums(batch, training)
        for variable in (*self.mirror.non_trainable_weights, *self.mirror.metrics_variables):
            if scope.get_current_value(variable) is not None:
                raise UsageError(
                    f"The model's `call` updates {variable.path}, and the fit scripts' trainer "
                    "would lose that update. Use the model's own `fit`."
                )
        sums = {name: batch[WEIGHT] * value for name, value in sums.items()}
        return sums, [scope.get_current_value(state) for state in states]

    def _seed_states(self) -> list[keras.Variable]:
        weights = {id(weight) for weight in self.mirror.weights}
        return [variable for variable in self.mirror.variables if id(variable) not in weights]


def check_trainable(model_class: type[SummedLossModel]) -> None:
    """Refuses a subclass that changes a method which a `Trainer` never calls."""
    for name in ("compute_loss", "compute_metrics", "train_step", "test_step"):
        if getattr(model_class, name) is not getattr(SummedLossModel, name):
            raise UsageError(
                f"The fit scripts' trainer would not call `{model_class.__name__}.{name}`. Use "
                "`add_loss` in `call`, or override `loss_from`, or use the model's own `fit`."
            )


def _all_reduce(values: Any) -> Any:
    return tf.distribute.get_replica_context().all_reduce("SUM", values)


def _copy(model: SummedLossModel, precision: str) -> SummedLossModel:
    policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy(precision)
    try:
        copy = type(model).from_config(model.get_config() | {"dtype": precision})
    finally:
        keras.config.set_dtype_policy(policy)
    for target, source in zip(copy.variables, model.variables, strict=True):
        target.assign(source.numpy())
        # A config lacks whatever was set after the model was made.
        target.regularizer, target.constraint = source.regularizer, source.constraint
        target.trainable = source.trainable
    for target, source in zip(copy._flatten_layers(), model._flatten_layers(), strict=True):
        target.activity_regularizer = source.activity_regularizer
    return copy
