"""The names of what a photo can show, and the details that a caption can claim."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml

from keras_stylecap.core.files import numbered_lines, read_text
from keras_stylecap.text.english import article_for, plural
from keras_stylecap.text.tokens import tokenize

CONCEPTS_FILE = Path(__file__).with_name("concepts.tsv")
DETAILS_FILE = Path(__file__).with_name("details.yaml")

MAX_NAME_WORDS = 4
# A trained model reads a kind and a number by its index here, so add to neither.
KINDS = tuple("person child couple animal plant food place event picture solemn thing".split())
NUMBERS = ("count", "mass", "plural", "unique")

Name = tuple[str, ...]


class Concept(NamedTuple):
    """A row of `concepts.tsv`."""

    name: str  # As it stands inside a sentence.
    kind: str
    number: str
    broader: str = ""  # The name to use when this one is unsure.
    sense: str = ""  # Other words for the text tower, where the name has several meanings.

    @property
    def forms(self) -> tuple[Name, Name]:
        """The name's words, and those of its plural if it has one."""
        *first, last = words = tuple(tokenize(self.name))
        has_plural = self.number == "count" and not {"of", "in", "on"} & set(words)
        return words, (*first, plural(last)) if has_plural and plural(last) != last else ()

    @property
    def prompt(self) -> str:
        words = self.sense or self.name
        articles = {"count": f"{article_for(words.lower())} ", "unique": "the "}
        has_article = words.startswith(("a ", "an ", "the "))
        return f"a photo of {'' if has_article else articles.get(self.number, '')}{words}."


@cache
def load_concepts() -> tuple[Concept, ...]:
    lines = (line for _, line in numbered_lines(CONCEPTS_FILE) if not line.startswith("#"))
    return tuple(Concept(*line.split("\t")) for line in lines)


def load_details() -> dict[str, list[Name]]:
    """For each section of `details.yaml`, its groups of words that mean the same."""
    sections = yaml.safe_load(read_text(DETAILS_FILE))
    return {name: [tuple(x.split()) for x in text.split(",")] for name, text in sections.items()}
