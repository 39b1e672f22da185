"""Which words say an attribute, which nouns name an object, and which go together."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from keras_stylecap.core.settings import Settings
from keras_stylecap.text.english import plural
from keras_stylecap.text.lexicon import Words
from keras_stylecap.text.tokens import tokenize

DEFAULT_TABLE = Path(__file__).with_name("attributes.yaml")

Phrase = tuple[str, ...]
Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda v: [x.strip() for x in v.split(",")] if isinstance(v, str) else v),
]


class Attribute(Settings):
    """`fits` lists kinds of nouns. Attributes that share a group are rivals, as colours are."""

    fits: Words
    synonyms: Words = ()
    groups: Words = ()


class AttributeTable(Settings):
    """The contents of a file laid out like `attributes.yaml`.

    What it does not list is said by its own name, and fits anything.
    """

    nouns: dict[str, dict[str, Names]] = Field(default_factory=dict)
    attributes: dict[str, Attribute] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _kinds_exist(self) -> Self:
        for name, attribute in self.attributes.items():
            if unknown := set(attribute.fits) - set(self.nouns):
                raise ValueError(f"{name!r} fits unknown kinds {sorted(unknown)}")
        return self

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        return cls.from_yaml(path or DEFAULT_TABLE)

    def words_for(self, attribute: str) -> list[Phrase]:
        synonyms = self.attributes[attribute].synonyms if attribute in self.attributes else ()
        return [tuple(tokenize(word)) for word in (attribute, *synonyms)]

    def nouns_for(self, label: str, attribute: str | None = None) -> list[Phrase]:
        """The singular nouns for an object: all, or those that `attribute` may describe."""
        kinds = [kind for kind, labels in self.nouns.items() if label in labels]
        if not kinds:
            return [tuple(tokenize(label))]
        if attribute in self.attributes:
            kinds = [kind for kind in kinds if kind in self.attributes[attribute].fits]
        return [tuple(tokenize(noun)) for kind in kinds for noun in self.nouns[kind][label]]

    def fits(self, attribute: str, label: str) -> bool:
        return bool(self.nouns_for(label, attribute))

    def rivals(self, attribute: str) -> set[str]:
        """The words that say the attribute, or another of its groups."""
        groups = set(self.attributes[attribute].groups if attribute in self.attributes else ())
        others = [name for name, other in self.attributes.items() if groups & set(other.groups)]
        return {" ".join(words) for name in (attribute, *others) for words in self.words_for(name)}

    @cached_property
    def label_of(self) -> dict[str, str]:
        """The object that a noun of one word names, in the singular or the plural."""
        return {
            form: label
            for labels in self.nouns.values()
            for label, nouns in labels.items()
            for noun in nouns
            for form in (noun, plural(noun))
        }
