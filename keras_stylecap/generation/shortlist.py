"""The words that one photo's search can come to, which are all that it scores.

Two thirds of a vocabulary can only be copied, and a photo offers a few dozen of those. Most of a
step's time goes on rows as wide as the vocabulary.

V the model's own words, E places for others.
"""

from collections.abc import Mapping

from keras import ops

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.constraint_processor import ConstraintProcessor
from keras_stylecap.generation.logits_processor import LogitsProcessor
from keras_stylecap.generation.prefixes import Processors
from keras_stylecap.text.vocabulary import PAD


class Shortlist:
    """The model's `own` words, the photo's names and the words to include.

    `inputs` and `processors` are those given, with each word's place in `words` for its id.
    """

    def __init__(self, own: int, inputs: Mapping[str, Tensor], processors: Processors) -> None:
        names = ops.cast(inputs["concept_words"], "int32")
        wanted = [x.tracked for x in processors if isinstance(x, ConstraintProcessor)]
        others = ops.concatenate([ops.reshape(names, (-1,)), *wanted])
        is_repeat = _first_place(others, others) != ops.arange(others.shape[0], dtype="int32")
        self._own, self._others = own, ops.where(is_repeat | (others < own), PAD, others)  # [E]
        self.words = ops.concatenate([ops.arange(own, dtype="int32"), self._others])  # [V + E]
        self.inputs = {**inputs, "concept_words": self._places(names)}
        self.processors = tuple(map(self._narrowed, processors))

    def _places(self, ids: Tensor) -> Tensor:
        return ops.where(ids < self._own, ids, self._own + _first_place(ids, self._others))

    def _narrowed(self, processor: LogitsProcessor) -> LogitsProcessor:
        if isinstance(processor, ConstraintProcessor):
            processor = processor._replace(tracked=self._places(processor.tracked))
        return processor.only(self.words)


def _first_place(ids: Tensor, among: Tensor) -> Tensor:
    return ops.argmax(ops.cast(ids[..., None] == among, "int32"), axis=-1)
