"""Where each attribute lies in the latent space (Klein et al., 2021, section 4.2)."""

import logging
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np
from nltk.corpus import sentiwordnet

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import numbered_lines
from keras_stylecap.text.nltk_data import needing

COMPONENTS = 10
_EXTREMES = 10  # Of each polarity, on which the principal components are fitted.
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")

logger = logging.getLogger(__name__)


def sentiment_score(word: str) -> float:
    """SentiWordNet's positive less its negative score, over the word's senses as an adjective."""
    with needing("sentiwordnet wordnet"):
        word = word.replace(" ", "_")
        senses = list(sentiwordnet.senti_synsets(word, "a")) or sentiwordnet.senti_synsets(word)
        scores = [sense.pos_score() - sense.neg_score() for sense in senses if sense]
    return sum(scores) / max(len(scores), 1)


def sentiwordnet_vectors(attributes: Sequence[str], width: int) -> np.ndarray:
    """[attributes, width]: each one's score, on every axis."""
    return np.outer([sentiment_score(name) for name in attributes], np.ones(width))


def sentiglove_vectors(attributes: Sequence[str], width: int, glove: Path) -> np.ndarray:
    """[attributes, width]: GloVe along the axes on which the most emotional attributes differ.

    Each component fills a run of neighbouring axes. An attribute that GloVe lacks lies at zero.
    """
    vectors = _read_glove(glove, {word for name in attributes for word in name.split()})
    known = {
        name: np.mean([vectors[word] for word in name.split()], axis=0)
        for name in attributes
        if set(name.split()) <= set(vectors)
    }
    if len(known) < 2:
        raise DataError(f"{glove} has fewer than two of the attributes.")
    if missing := [name for name in attributes if name not in known]:
        logger.warning("%s lacks %s, which lie at zero.", glove, ", ".join(missing))
    ranked = sorted(known, key=lambda name: (sentiment_score(name), name))
    extremes = np.array([known[n] for n in sorted({*ranked[:_EXTREMES], *ranked[-_EXTREMES:]})])
    centre = extremes.mean(axis=0)
    axes = np.linalg.svd(extremes - centre, full_matrices=False)[2][: min(COMPONENTS, width)]
    projected = np.array([known.get(name, centre) - centre for name in attributes]) @ axes.T
    return np.take(projected, np.arange(width) * len(axes) // width, axis=1)


def _read_glove(path: Path, words: set[str]) -> dict[str, np.ndarray]:
    """Line by line, since the files have up to 5 GB."""
    vectors, width = {}, 0
    for number, line in numbered_lines(path):
        if not width and not re.fullmatch(r"\d+ \d+", line):  # That is word2vec's header.
            width = _numbers_at_the_end(line)
        word = line.partition(" ")[0]
        if word not in words:
            continue
        if _numbers_at_the_end(line) < max(width, 1):
            raise DataError(
                f"Line {number} of {path} is not a word and {width} numbers. Is the file cut short?"
            )
        # With more fields it is another word, with spaces: 840B has "at name@domain.com".
        if len(values := line.split()[1:]) == width:
            vectors[word] = np.array(values, float)
    return vectors


def _numbers_at_the_end(line: str) -> int:
    return len([*takewhile(_NUMBER.fullmatch, line.split()[:0:-1])])
