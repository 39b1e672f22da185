"""What was added to every caption, and would be learned as part of a style."""

import logging
import re
from collections.abc import Iterable
from itertools import takewhile

logger = logging.getLogger(__name__)

# Plain captions often all start with these.
_OPENERS = frozenset("a an the this that these there here it is are our my your one two".split())
_HASHTAG = re.compile(r"(?<!\w)#[^\W\d]\w*")


def warn_of_shared_parts(texts: Iterable[str]) -> None:
    """Warns of a prefix that all the texts share, such as a trigger word, and of hashtags."""
    texts = list(dict.fromkeys(texts))
    if len(texts) < 2:
        return
    words = [re.findall(r"[^\s,:]+", text.casefold()) for text in texts]
    prefix = [x[0] for x in takewhile(lambda x: len(set(x)) == 1, zip(*words, strict=False))]
    if set(prefix) - _OPENERS:
        logger.warning(
            "Every caption starts with %r, and the model will learn to write that. If it is a "
            "trigger word, take it out, and add it when you caption, with --prefix.",
            " ".join(prefix),
        )
    tags = [found[0] for text in texts if (found := _HASHTAG.search(text))]
    if 2 * len(tags) > len(texts):  # `--hashtags` gives none to a photo with no sure concept.
        logger.warning(
            "%d of %d captions have hashtags, such as %r, which would be learned as plain words. "
            "Take them out, and add them when you caption, with --hashtags or --suffix.",
            len(tags),
            len(texts),
            tags[0],
        )
