"""What a caller asks of a preset. It is checked before TensorFlow or any photo is loaded."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import Field

from keras_stylecap.decoding.search_settings import MAX_CAPTIONS, SearchSettings
from keras_stylecap.errors import UsageError
from keras_stylecap.preset_config import PresetConfig
from keras_stylecap.settings import Settings
from keras_stylecap.text.tokens import style_name


class Request(Settings):
    styles: dict[int, SearchSettings] = Field(min_length=1)
    n: int = Field(ge=1, le=MAX_CAPTIONS)
    seed: int | None = Field(ge=0)

    @classmethod
    def of(
        cls,
        preset: PresetConfig,
        style: str | Sequence[str] | None,
        n: int,
        seed: int | None,
        **options: Any,
    ) -> Self:
        """`options` are fields of `SearchSettings`; `None` keeps the preset's value."""
        if style is None:
            style = preset.default_style
        names = [style] if isinstance(style, str) or not isinstance(style, Sequence) else style
        for option, method in _METHOD_OF.items():
            if options.get(option) is not None:
                if options.get("method") not in (None, method):
                    raise UsageError(
                        f"{option} goes with method {method}, not {options['method']}."
                    )
                options["method"] = method
        styles = {
            preset.style_index(name): preset.search_for(style_name(name)).changed(**options)
            for name in names
        }
        request = cls.checked({"styles": styles, "n": n, "seed": seed}, "request")
        if request.n > 1 and any(search.method == "greedy" for search in styles.values()):
            raise UsageError(
                "Greedy decoding gives one caption. Use method beam or sample for more."
            )
        return request


_METHOD_OF = {"beam_width": "beam", "temperature": "sample", "top_p": "sample"}
