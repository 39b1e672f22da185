"""A user's sentences that have no photos, and what in any of their captions will be lost."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import numbered_lines
from keras_stylecap.data.folders import SUFFIXES
from keras_stylecap.generation.search_settings import MAX_WORDS
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.shared_parts import warn_of_shared_parts
from keras_stylecap.text.tokens import tokenize

logger = logging.getLogger(__name__)

FEWEST_SENTENCES, MOST_SENTENCES = 10, 20_000
_LIST_MARK = re.compile(r"^(?:[-*\N{BULLET}]|\d+[.)])\s+")
_QUOTES = '"\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}'
_NAMES_A_PHOTO = re.compile(rf"(?:{'|'.join(map(re.escape, sorted(SUFFIXES)))})\b", re.IGNORECASE)


def read_sentences(path: Path) -> list[str]:
    """The lines of a `.txt` file. There are none in another file, or in a table saved as one."""
    if path.suffix.lower() != ".txt" or path.is_dir():
        return []
    lines = [line for _, line in numbered_lines(path)]
    if 2 * sum(bool(_NAMES_A_PHOTO.search(line)) for line in lines) >= len(lines) > 0:
        return []
    sentences = [_LIST_MARK.sub("", line).strip(_QUOTES) for line in lines]
    sentences = list(dict.fromkeys(" ".join(x.split()) for x in sentences if tokenize(x)))
    if not FEWEST_SENTENCES <= len(sentences) <= MOST_SENTENCES:
        raise DataError(
            f"{path} has {len(sentences):,} different sentences, one a line. A style needs from "
            f"{FEWEST_SENTENCES} to {MOST_SENTENCES:,}, and does best with a hundred or more."
        )
    warn_of_shared_parts(sentences)
    return sentences


def warn_of_limits(texts: Sequence[str]) -> None:
    captions, banned = [tokenize(text) for text in texts], BanList.load().anywhere
    if cut := sum(len(words) > MAX_WORDS for words in captions):
        logger.warning("Captions that are cut at %d words: %d.", MAX_WORDS, cut)
    parts = (part for words in captions for word in words for part in word.split("-"))
    if held_back := Counter(part for part in parts if part in banned):
        logger.warning(
            "The default ban list will hold back these words, unless you caption with "
            "--no-default-bans: %s.",
            ", ".join(word for word, _ in held_back.most_common(20)),
        )
