"""`Writer` as graph ops: draws candidates for one photo until enough of them differ."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.constraint_table import START_STATE, ConstraintTable
from keras_stylecap.generation.decoder import NUMBERS
from keras_stylecap.generation.search import Plan, search
from keras_stylecap.generation.search_settings import SearchSettings
from keras_stylecap.generation.seeded_draws import SeededDraws
from keras_stylecap.generation.writer import PATIENCE, Writer
from keras_stylecap.presets.request import Voice
from keras_stylecap.serving.graph_constraints import GraphVocabulary
from keras_stylecap.serving.graph_table import compile_in_graph, is_kept
from keras_stylecap.serving.graph_tools import count, is_first, loop, shared
from keras_stylecap.serving.graph_viewer import GraphView
from keras_stylecap.serving.pool import Pool
from keras_stylecap.text.vocabulary import PAD


class GraphWriter:
    """What all signatures share, so that each search is stored once."""

    def __init__(self, writer: Writer, xla: bool) -> None:
        self.decoder, config = writer.decoder, writer.preset.config
        self.vocabulary = GraphVocabulary(writer.preset.vocabulary)
        self.places = max(config.search_for(style).max_words for style in config.styles)
        model, rules = writer.preset.model, self.decoder.rules
        self.table = shared(
            lambda constraints, style: compile_in_graph(constraints, self.vocabulary, rules, style)
        )
        self.search = shared(partial(search, model), xla)


class Job:
    """The writing of one row: a photo in one of a signature's `voices`.

    Args:
        n: The most captions that `candidates` is asked for.
        may_include: Whether a table can have words to include, which takes another search.
    """

    def __init__(
        self,
        writer: GraphWriter,
        voices: Sequence[Voice],
        voice: Tensor,
        view: GraphView,
        seed: Tensor,
        n: int,
        may_include: bool,
    ) -> None:
        self.writer, self.voices, self.voice, self.view, self.n = writer, voices, voice, view, n
        self.style = tf.gather([each.style for each in voices], voice)
        self._key = SeededDraws.of(tf.as_string(seed), self.style, view.checksum).key
        self._plans = [
            writer.decoder.plan(
                np.array([each.style]), each.search, n, includes and each.search.method == "beam"
            )
            for each in voices
            for includes in (False, may_include)
        ]

    def setting(self, of: Callable[[SearchSettings], object]) -> Tensor:
        return tf.gather([of(voice.search) for voice in self.voices], self.voice)

    def can_keep(self, table: ConstraintTable) -> Tensor:
        return table.distance[START_STATE] <= self.setting(lambda s: s.max_words)

    def candidates(self, table: ConstraintTable, n: Tensor, draws: Tensor) -> tuple[Pool, Tensor]:
        """Captions in the order drawn, and the new count of the row's rounds of `draws`."""
        least = n * self.setting(lambda s: s.overdraw)
        is_random = self.setting(self.writer.decoder.is_random)

        def is_new(pool: Pool, ended: Tensor) -> Tensor:
            return ended & is_first(tf.where(ended, pool.keys, ""))

        def goes_on(turn: Tensor, pool: Pool, ended: Tensor) -> Tensor:
            is_enough = (pool.size >= least) & (count(is_new(pool, ended)) >= n)
            return (turn == draws) | (is_random & ~is_enough & (pool.size < PATIENCE * n))

        def draw(turn: Tensor, pool: Pool, ended: Tensor) -> tuple[Tensor, Pool, Tensor]:
            more, more_ended = self._round(table, turn)
            return turn + 1, pool.plus(more), tf.concat([ended, more_ended], 0)

        start = (draws, Pool.empty(self.writer.places), tf.zeros([0], tf.bool))
        turn, pool, ended = loop(goes_on, draw, *start)
        places, different = tf.range(pool.size), tf.cast(is_new(pool, ended), tf.int32)
        is_late = (places >= least) & (tf.cumsum(different, exclusive=True) >= n)
        # The first round is paid for, so all of it counts.
        counts = ~is_late | (places < pool.size // (turn - draws))
        counts &= (pool.tokens[:, 0] != PAD) & is_kept(table, pool.tokens)
        return pool.only(counts & (ended | ~tf.reduce_any(counts & ended))), turn

    def _round(self, table: ConstraintTable, turn: Tensor) -> tuple[Pool, Tensor]:
        writer, plans = self.writer, list(dict.fromkeys(self._plans))
        inputs = self.view.inputs | {"style": self.style[None]}
        rules = writer.decoder.rules._replace(constraints=table)
        numbers = {
            name: self.setting(lambda s, name=name: float(getattr(s, name)))  # type: ignore[misc]
            for name in (*NUMBERS, "diversity")
        }

        def run(plan: Plan) -> tuple[Pool, Tensor]:
            rng = SeededDraws(self._key, turn, turn)
            noise = writer.decoder.noise(plan, 1, numbers["diversity"], rng)
            found = writer.search(inputs, rules, numbers | noise, plan)
            tokens = tf.pad(found.tokens[0], [[0, 0], [0, writer.places - plan.max_words]])
            return Pool(tokens, found.scores[0]), found.ended[0]

        which = 2 * self.voice + tf.cast(table.distance[START_STATE] > 0, tf.int32)
        which = tf.gather([plans.index(plan) for plan in self._plans], which)
        return tf.switch_case(which, [partial(run, plan) for plan in plans])
