"""What a caller asks of a preset. It is checked before TensorFlow or any photo is loaded."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import Field, InstanceOf

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.settings import Settings
from keras_stylecap.generation.constraints import Avoid, Constraints, Include
from keras_stylecap.generation.search_settings import MAX_CAPTIONS, SearchSettings
from keras_stylecap.presets.config import PresetConfig
from keras_stylecap.text.styles import NEUTRAL, style_name
from keras_stylecap.text.vocabulary import Vocabulary

_METHOD_OF = {"beam_width": "beam", "temperature": "sample", "top_p": "sample"}


class Voice(Settings):
    """How the captions of one style are written: in which of the model's, and by which search."""

    style: int
    search: SearchSettings


class Request(Settings):
    styles: dict[str, Voice] = Field(min_length=1)
    n: int = Field(ge=1, le=MAX_CAPTIONS)
    seed: int | None = Field(ge=0)
    constraints: InstanceOf[Constraints]

    @classmethod
    def of(
        cls,
        preset: PresetConfig,
        vocabulary: Vocabulary,
        style: str | Sequence[str] | None,
        n: int,
        seed: int | None,
        include: Include | None = None,
        avoid: Avoid | None = None,
        at_least: int | None = None,
        **options: Any,
    ) -> Self:
        """`options` are fields of `SearchSettings`; `None` keeps the preset's value."""
        constraints = Constraints.parse(vocabulary, include, avoid, at_least)
        options["method"] = _implied_method(options, bool(constraints.include))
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
        voices = [_voice(preset, name, options) for name in names]
        styles = dict(zip(map(style_name, names), voices, strict=True))
        values = {"styles": styles, "n": n, "seed": seed, "constraints": constraints}
        request = cls.checked(values, "request")
        for search in (voice.search for voice in voices):
            draws_latents = preset.has_latent and search.diversity
            if request.n > 1 and search.method == "greedy" and not draws_latents:
                raise UsageError(
                    "Greedy decoding gives one caption. Use method beam or sample for more."
                )
        return request


def _implied_method(options: dict[str, Any], includes: bool) -> str | None:
    needs = {name: method for name, method in _METHOD_OF.items() if options.get(name) is not None}
    if includes:
        needs["include"] = "beam"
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


def _voice(preset: PresetConfig, name: str, options: dict[str, Any]) -> Voice:
    style = preset.style_index(name)
    search = preset.search_for(style_name(name)).changed(**options)
    if search.strength == 1:
        return Voice(style=style, search=search)
    if preset.neutral is None:
        raise UsageError("strength blends a style with neutral, and this model has no neutral.")
    if search.strength > 0:
        return Voice(style=style, search=search)
    # With no strength, not even the style's clashes or search settings apply.
    return Voice(style=preset.neutral, search=preset.search_for(NEUTRAL).changed(**options))
