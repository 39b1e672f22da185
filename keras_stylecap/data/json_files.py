"""JSON and JSON Lines, with one cause for each way in which they fail."""

import json
import re
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.files import read_text
from keras_stylecap.core.settings import describe

Layout = TypeVar("Layout", bound=BaseModel)

MAX_DEPTH = 100
TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep"


def looks_like_json(text: str) -> bool:
    """A table's title may start with a bracket too, as "[Draft]" does."""
    return bool(re.match(r'\s*(\{|\[\s*([\[\]{"]|$))', text))


def load_json(text: str) -> Any:
    """Raises a `ValueError` with the cause."""
    try:
        # pydantic's parser refuses the lone surrogates of a file name that is not UTF-8.
        return json.loads(text)
    except RecursionError as error:
        raise ValueError(TOO_DEEP) from error
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, " * ("\n" in text) + f"column {error.colno}"
        raise ValueError(f"it is not valid JSON ({error.msg}: {where})") from error


def check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        nested = (x.values() if isinstance(x, dict) else x for x in level if _nests(x))
        if not (level := [x for values in nested for x in values if _nests(x)]):
            return
    raise ValueError(TOO_DEEP)


def validated(text: str, layout: type[Layout], complaint: str) -> Layout:
    try:
        return layout.model_validate(load_json(text))
    except ValueError as error:
        cause = describe(error) if isinstance(error, ValidationError) else error
        raise DataError(f"{complaint}: {cause}") from error


def parse(path: Path, layout: type[Layout], name: str) -> Layout:
    return validated(read_text(path), layout, f"{path} is not a {name} file")


def _nests(value: Any) -> bool:
    return isinstance(value, dict | list)
