"""The base of every typed config."""

import json
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from keras_stylecap.core.errors import DataError, UsageError
from keras_stylecap.core.files import read_text


class Settings(BaseModel):
    """Immutable settings that reject unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, values: Any, origin: str = "settings") -> Self:
        """Validates `values`, and names every bad key in one `UsageError`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise UsageError(f"Invalid {origin}: {describe(error)}") from error

    @classmethod
    def from_yaml(cls, path: Path) -> Self:
        """The key `extends` names another file, whose values this one changes."""
        return cls.checked(_read_yaml(path, ()), str(path))

    @classmethod
    def from_stored(cls, path: Path, newest_version: int) -> Self:
        """Reads a JSON file that has a `format_version`."""
        try:
            values = json.loads(read_text(path))
            version = values["format_version"]
            if version > newest_version:
                raise DataError(
                    f"{path.parent} has format version {version}, and this release reads up to "
                    f"{newest_version}. Upgrade keras_stylecap."
                )
            return cls.checked(values, "config")
        except (json.JSONDecodeError, KeyError, TypeError, UsageError) as error:
            raise DataError(f"{path} is damaged: {error!r}") from error

    def changed(self, **changes: Any) -> Self:
        """A validated copy with the changes that are not `None`."""
        given = {key: value for key, value in changes.items() if value is not None}
        return self.checked(self.model_dump() | given)


def _read_yaml(path: Path, extended_by: tuple[Path, ...]) -> Any:
    if path.resolve() in extended_by:
        raise UsageError(f"{path} extends itself.")
    try:
        values = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise DataError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(values, dict) or "extends" not in values:
        return values
    base = _read_yaml(path.parent / str(values.pop("extends")), (*extended_by, path.resolve()))
    return _merged(base, values)


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


def describe(error: ValidationError, most: int = 5) -> str:
    """The first few problems on one line, each with its dotted key."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'top level'}: {problem['msg']}"
        for problem in error.errors()[:most]
    )
