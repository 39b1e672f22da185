"""What a caller asks of a preset. It is checked before TensorFlow or any photo is loaded."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import Field

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.settings import Settings
from keras_stylecap.generation.search_settings import MAX_CAPTIONS, StyleOptions
from keras_stylecap.presets.config import PresetConfig
from keras_stylecap.text.phrases import Avoid, Include, checked_text, parse_items
from keras_stylecap.text.shape import Shape
from keras_stylecap.text.styles import style_name
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.vision.encoder_spec import SIGLIP2

_METHOD_OF = {"beam_width": "beam", "temperature": "sample", "top_p": "sample"}


class Request(Settings):
    styles: dict[str, StyleOptions] = Field(min_length=1)
    n: int = Field(ge=1, le=MAX_CAPTIONS)
    seed: int | None = Field(ge=0)
    include: dict[str, str]  # Each item's words, and how they were typed.
    avoid: list[str]
    at_least: int | None
    subject: str | None
    shape: Shape

    @classmethod
    def of(
        cls,
        preset: PresetConfig,
        style: str | Sequence[str] | None = None,
        n: int = 1,
        seed: int | None = None,
        include: Include | None = None,
        avoid: Avoid | None = None,
        at_least: int | None = None,
        subject: str | None = None,
        **options: Any,
    ) -> Self:
        """`options` are fields of `SearchSettings` or `Shape`; `None` keeps the preset's value."""
        wanted = parse_items(include, "include")
        avoided = sorted({p for item in parse_items(avoid, "avoid") for p in item.split("|")})
        if at_least is not None and (type(at_least) is not int or not 0 < at_least <= len(wanted)):
            raise UsageError(
                f"at_least is {at_least!r}. It must be a whole number from 1 to the number of "
                f"different things to include, which is {len(wanted)}."
            )
        shape = Shape.of(**{name: options.pop(name, None) for name in Shape.model_fields})
        if shape.hashtags and not (preset.encoder and preset.encoder.name == SIGLIP2):
            raise UsageError("hashtags needs a model on SigLIP 2, such as the shipped ones.")
        if subject := None if subject is None else checked_text(subject, "subject"):
            if not preset.has_concepts:
                raise UsageError("subject needs a model with concepts, such as the shipped ones.")
            wanted, at_least = _beside_subject(subject, wanted, avoided, at_least)
        shape.room(subject)
        options["method"] = _implied_method(options, include=wanted, subject=subject)
        if options.get("diversity") is not None and not preset.has_latent:
            raise UsageError(
                "diversity needs a model with a latent, such as style_seqcvae. Use temperature "
                "with this one."
            )
        if options.get("grounding") is not None and not preset.has_detector:
            raise UsageError("grounding needs a model with a detector: style_seqcvae_grounded.")
        if style is None:
            style = preset.default_style
        names = [style] if isinstance(style, str) or not isinstance(style, Sequence) else style
        chosen = [preset.options_for(name, **options) for name in names]
        styles = dict(zip(map(style_name, names), chosen, strict=True))
        words: dict[str, Any] = {
            "include": wanted,
            "avoid": avoided,
            "at_least": at_least,
            "shape": shape,
        }
        words["subject"] = subject or None
        request = cls.checked({"styles": styles, "n": n, "seed": seed, **words}, "request")
        for search in (each.search for each in chosen):
            draws_latents = preset.has_latent and search.diversity
            if request.n > 1 and search.method == "greedy" and not draws_latents:
                raise UsageError(
                    "Greedy decoding gives one caption. Use method beam or sample for more."
                )
        return request


def _beside_subject(
    subject: str, wanted: dict[str, str], avoided: Sequence[str], at_least: int | None
) -> tuple[dict[str, str], int | None]:
    """What is left to include, since the subject's own words count."""
    words = f" {' '.join(tokenize(subject))} "
    if clashes := [phrase for phrase in avoided if f" {phrase} " in words]:
        raise UsageError(f"The subject {subject!r} has {clashes[0]!r}, which is to be avoided.")
    left = {k: x for k, x in wanted.items() if not any(f" {p} " in words for p in k.split("|"))}
    needed = (at_least or len(wanted)) - (len(wanted) - len(left))
    return (left, needed) if needed > 0 else ({}, None)


def _implied_method(options: dict[str, Any], **required: object) -> str | None:
    needs = {name: method for name, method in _METHOD_OF.items() if options.get(name) is not None}
    needs |= {name: "beam" for name, words in required.items() if words}
    if options.get("grounding") not in (None, "none"):
        needs["grounding"] = "beam"
    chosen: str | None = options.get("method")
    chosen_by = ""
    for name, method in needs.items():
        if chosen is None:
            chosen, chosen_by = method, f", which {name} implies"
        elif chosen != method:
            raise UsageError(f"{name} goes with method {method}, not {chosen}{chosen_by}.")
    return chosen
