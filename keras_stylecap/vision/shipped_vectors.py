"""The text vectors that ship once, for every preset on their encoder."""

from functools import cache
from pathlib import Path

from keras_stylecap.vision.concept_matcher import ConceptMatcher, TextVectors
from keras_stylecap.vision.encoder_spec import SIGLIP2, EncoderSpec


def text_vectors_file(encoder: str) -> Path:
    return (
        Path(__file__).parents[1]
        / "presets"
        / "text_vectors"
        / f"{encoder.split('/')[1]}.safetensors"
    )


def concept_matcher(encoder: EncoderSpec | None) -> ConceptMatcher | None:
    """None for an encoder that has no text vectors."""
    return _matcher(encoder.name) if encoder and encoder.name == SIGLIP2 else None


@cache
def _matcher(encoder: str) -> ConceptMatcher:
    return ConceptMatcher(TextVectors.load(text_vectors_file(encoder)))
