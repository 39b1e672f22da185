"""Which adjectives carry a style, and which nouns each may describe."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from keras_stylecap.core.settings import Settings

DEFAULT_LEXICON = Path(__file__).with_name("lexicon.yaml")

Words = Annotated[
    tuple[str, ...], BeforeValidator(lambda v: v.lower().split() if isinstance(v, str) else v)
]


class Noun(NamedTuple):
    kind: str
    group: str


class StyleWords(Settings):
    """The `markers` that show a style, and the `clashes` that contradict it.

    `bias` is added to a word's logit until the caption has a marker.
    """

    markers: tuple[str, ...] = ()
    clashes: tuple[str, ...] = ()
    bias: dict[str, float] = Field(default_factory=dict)

    def without(self, words: tuple[str, ...]) -> Self:
        """The same style, in which `words` clash and are no markers."""
        markers = [marker for marker in self.markers if marker not in words]
        return self.changed(markers=markers, clashes=(*self.clashes, *words))


class Lexicon(Settings):
    """The contents of a file laid out like `lexicon.yaml`."""

    nouns: dict[str, dict[str, Words]]
    styles: dict[str, dict[str, Words]]
    singular_only: Words = ()
    clashes: dict[str, Words] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _kinds_exist(self) -> Self:
        for adjectives in self.styles.values():
            for adjective, kinds in adjectives.items():
                if unknown := set(kinds) - set(self.nouns):
                    raise ValueError(f"{adjective!r} names unknown kinds {sorted(unknown)}")
        return self

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        return cls.from_yaml(path or DEFAULT_LEXICON)

    @cached_property
    def noun_index(self) -> dict[str, Noun]:
        return {
            noun: Noun(kind, group)
            for kind, groups in self.nouns.items()
            for group, nouns in groups.items()
            for noun in nouns
        }

    def allows(self, style: str, adjective: str, noun: str) -> bool:
        known = self.noun_index.get(noun)
        return known is not None and known.kind in self.styles[style].get(adjective, ())

    def style_words(self, style: str) -> StyleWords:
        others = [word for name in self.styles if name != style for word in self.styles[name]]
        clashes = {*others, *self.clashes.get(style, ())} - set(self.styles[style])
        return StyleWords(markers=tuple(self.styles[style]), clashes=tuple(sorted(clashes)))
