"""The devices that train together, on one machine or on several."""

import os
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import numpy as np
import tensorflow as tf

from keras_stylecap.core.errors import StylecapError, UsageError
from keras_stylecap.data.shard import Shard
from keras_stylecap.training.devices import gpus

STRATEGIES = ("auto", "one_device", "mirrored", "multi_worker")


class Replicas:
    """A `tf.distribute` strategy. The default is one device.

    Every worker must make the same calls in the same order, since each waits for the others.
    """

    def __init__(self, strategy: tf.distribute.Strategy | None = None) -> None:
        self.strategy = strategy or tf.distribute.get_strategy()
        self.is_chief: bool = self.strategy.extended.should_checkpoint

    @classmethod
    def named(cls, name: str) -> Self:
        """For a value of `--strategy`. `multi_worker` must come before any other TensorFlow op."""
        if name not in STRATEGIES:
            raise UsageError(f"Unknown strategy {name!r}. There are: {', '.join(STRATEGIES)}.")
        # Or TensorFlow takes nearly all of each GPU's memory, even of one that it does not use.
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
        if name == "multi_worker" or (name == "auto" and os.environ.get("TF_CONFIG")):
            return cls(_join_workers())
        if name == "mirrored" or (name == "auto" and len(_devices("GPU")) > 1):
            return cls(tf.distribute.MirroredStrategy(_devices("GPU") or _devices("CPU")))
        return cls()

    def distribute(
        self, dataset: Callable[[Sequence[Shard]], tf.data.Dataset]
    ) -> tf.distribute.DistributedDataset:
        """Has each worker read the shards of its own devices."""

        def for_worker(context: tf.distribute.InputContext) -> tf.data.Dataset:
            count = context.num_replicas_in_sync
            own = np.split(np.arange(count), context.num_input_pipelines)[context.input_pipeline_id]
            # With a finite dataset, the workers would check for its end together at every step.
            return dataset([Shard(index, count) for index in own]).repeat()

        return self.strategy.distribute_datasets_from_function(for_worker)

    def from_chief(self, value: np.ndarray) -> np.ndarray:
        """The chief's `value`, on every worker."""
        return self._sum(lambda replica: np.zeros_like(value) if replica else value)

    def agree_on(self, text: str) -> bool:
        own = np.asarray(zlib.crc32(text.encode()), "int64")
        differs = np.asarray(own != self.from_chief(own), "int64")
        return not self._sum(lambda replica: differs)

    def wait_for_all(self) -> None:
        self._sum(lambda replica: np.zeros(()))

    @contextmanager
    def reporting_lost_workers(self) -> Iterator[None]:
        try:
            yield
        except (tf.errors.UnavailableError, tf.errors.AbortedError) as error:
            if not self.strategy.cluster_resolver:
                raise
            raise StylecapError(
                "Another worker has stopped. Start every worker again to resume."
            ) from error

    def _sum(self, of_replica: Callable[[int], np.ndarray]) -> np.ndarray:
        values = self.strategy.experimental_distribute_values_from_function(
            lambda context: tf.constant(of_replica(context.replica_id_in_sync_group))
        )
        return np.asarray(self.strategy.reduce("SUM", values, axis=None))


def _devices(kind: str) -> list[str]:
    return [device.name for device in tf.config.list_logical_devices(kind)]


def _join_workers() -> tf.distribute.Strategy:
    try:
        resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
        cluster = resolver.cluster_spec()
        address = cluster.task_address(resolver.task_type, resolver.task_id)
        if others := set(cluster.jobs) - {"chief", "worker"}:
            raise ValueError(f"there is no use for {', '.join(sorted(others))}")
    except (AttributeError, TypeError, ValueError) as error:
        raise UsageError(
            f"Several workers need TF_CONFIG to name the cluster and this task ({error}), as in "
            '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}.'
        ) from error
    print(f"Waiting at {address} for the other workers.", file=sys.stderr)
    # Left to choose, TensorFlow sends gradients through gRPC, even between GPUs.
    kinds = tf.distribute.experimental.CommunicationImplementation
    options = tf.distribute.experimental.CommunicationOptions(
        implementation=kinds.NCCL if gpus() else kinds.AUTO
    )
    try:
        return tf.distribute.MultiWorkerMirroredStrategy(resolver, options)
    except tf.errors.OpError as error:
        raise StylecapError(f"Cannot join the workers from {address}: {error.message}") from error
