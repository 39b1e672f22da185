"""Repeats the search, with fresh noise, until a photo has enough different captions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.candidates import GENERATED, Candidates
from keras_stylecap.generation.constraint_processor import START_STATE, ConstraintProcessor
from keras_stylecap.generation.constraint_table import is_kept
from keras_stylecap.generation.decoder import Decoder
from keras_stylecap.generation.logits_processor import LogitsProcessor
from keras_stylecap.generation.search import SearchParameters, SearchPlan
from keras_stylecap.generation.search_settings import MAX_CAPTIONS
from keras_stylecap.generation.selected_options import SelectedOptions
from keras_stylecap.graph_ops import count, is_first, loop
from keras_stylecap.text.vocabulary import PAD

PATIENCE = 10  # Drawing stops at this many draws for each caption, if too few differ.
_NUMBERS = ("strength", "guidance", "length_penalty", "temperature", "top_p")


@dataclass(frozen=True)
class CandidateSearch:
    """The searches of one photo in one style.

    Args:
        inputs: The model's, without a batch axis.
        can_end: [V], false for words such as "a" and "with", trimmed from a cut caption's end.
        key: An int64, from which all noise is drawn.
        n: The most captions that any call asks for.
    """

    decoder: Decoder
    inputs: dict[str, Tensor]
    processors: Sequence[LogitsProcessor]
    can_end: Tensor
    options: SelectedOptions
    key: Tensor
    n: int

    def __call__(
        self, table: ConstraintProcessor | None, n: Tensor, first_round: Tensor
    ) -> tuple[Candidates, Tensor]:
        """The captions as drawn (unfinished only if none ended), and the next round's number."""
        least = n * self.options.setting(lambda s: s.overdraw)
        is_random = self.options.setting(self.decoder.is_random)

        def is_new(pool: Candidates) -> Tensor:
            return pool.finished & is_first(tf.where(pool.finished, pool.keys, ""))

        def needs_more(turn: Tensor, pool: Candidates) -> Tensor:
            is_enough = (pool.size >= least) & (count(is_new(pool)) >= n)
            return (turn == first_round) | (is_random & ~is_enough & (pool.size < PATIENCE * n))

        def draw(turn: Tensor, pool: Candidates) -> tuple[Tensor, Candidates]:
            return turn + 1, pool.plus(self._round(table, turn))

        turn, pool = loop(needs_more, draw, first_round, Candidates.empty(self.options.places))
        order, different = tf.range(pool.size), tf.cast(is_new(pool), tf.int32)
        is_surplus = (order >= least) & (tf.cumsum(different, exclusive=True) >= n)
        # The first round is computed anyway, so all of it counts.
        counts = ~is_surplus | (order < pool.size // (turn - first_round))
        pool = pool._replace(tokens=self._trimmed(pool.tokens))
        counts &= pool.tokens[:, 0] != PAD
        if table is not None:
            counts &= is_kept(table, pool.tokens)
        return pool.only(counts & (pool.finished | ~tf.reduce_any(counts & pool.finished))), turn

    def _round(self, table: ConstraintProcessor | None, turn: Tensor) -> Candidates:
        options, processors = self.options, [*self.processors]
        inputs = {name: values[None] for name, values in self.inputs.items()}
        parameters = SearchParameters(
            options.style[None], *(options.number(name)[None] for name in _NUMBERS)
        )
        if table is None:  # Nothing then rules the best out, so one caption needs no runner-up.
            parameters = parameters._replace(
                settled=tf.constant([1 if self.n == 1 else MAX_CAPTIONS])
            )
        which, cases = options.index, [False]
        if table is not None:
            which = 2 * which + tf.cast(table.distance[START_STATE] > 0, tf.int32)
            processors, cases = [*processors, table], [False, True]
        plans = [self.decoder.plan(x, self.n, case) for x in options.choices for case in cases]
        if (voices := self.decoder.voice_count) > 1:
            which = voices * which + voice_for(self.decoder, options)
            plans = [plan._replace(voice=voice) for plan in plans for voice in range(voices)]

        def run(plan: SearchPlan) -> Candidates:
            found = self.decoder(inputs, processors, self._with_noise(parameters, plan, turn), plan)
            tokens = tf.pad(found.tokens[0], [[0, 0], [0, options.places - plan.max_words]])
            forms = tf.zeros_like(tokens) + GENERATED
            return Candidates(tokens, found.log_probs[0], found.scores[0], found.finished[0], forms)

        # Eagerly, only the chosen plan is traced and compiled.
        different = list(dict.fromkeys(plans))
        which = tf.gather([different.index(plan) for plan in plans], which)
        return tf.switch_case(which, [partial(run, plan) for plan in different])

    def _with_noise(
        self, parameters: SearchParameters, plan: SearchPlan, turn: Tensor
    ) -> SearchParameters:
        """Noise is drawn outside XLA, whose generator gives other numbers for the same seed."""
        turn, steps = tf.cast(turn + 1, tf.int64), plan.max_words + 1
        if plan.draws:
            shape = (1, plan.draws, steps, self.decoder.latent_dim)
            noise = tf.random.stateless_normal(shape, [self.key, turn], alg="philox")
            parameters = parameters._replace(noise=noise * self.options.number("diversity"))
        if plan.method == "sample":
            drawn = tf.random.stateless_uniform((plan.rows, steps), [self.key, -turn], alg="philox")
            parameters = parameters._replace(uniforms=drawn)
        return parameters

    def _trimmed(self, tokens: Tensor) -> Tensor:
        """Pads over whatever follows the last word that a caption can end on."""
        ends = tf.cast(tf.gather(self.can_end, tokens), tf.int32)
        return tf.where(tf.cumsum(ends, 1, reverse=True) > 0, tokens, PAD)


def voice_for(decoder: Decoder, options: SelectedOptions) -> Tensor:
    """Which model writes. A taught one has lost the neutral style, and so writes no faint blend."""
    style, voice = options.style, tf.constant(0)
    if decoder.neutral is not None:
        style = tf.where(options.number("strength") < 0.5, decoder.neutral, style)
    for taught, own in decoder.voice_of.items():
        voice = tf.where(style == taught, own, voice)
    return voice
