"""Which of a table's columns is which."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import NamedTuple

# A column's names, in ranks: one of an earlier rank wins over the others.
NAMES = {
    "image": (
        "image",
        "photo file filename path imagepath imagefile imagename filepath",
        "img picture photoname photofile photopath",
        "imageid",
    ),
    "caption": ("caption", "text description", "sentence comment"),
    "style": ("style", "tone"),
    "subject": ("subject",),
    "include": ("include",),
    "avoid": ("avoid",),
    "error": ("error",),
}


class Columns(NamedTuple):
    """The columns that a command reads."""

    needed: tuple[str, ...]
    optional: tuple[str, ...]

    def count_in(self, header: Sequence[str]) -> int:
        """How many of them it has, or 0 if it lacks a needed one."""
        keys = [key_of(name) for name in header]
        if not all(_named(column, keys) for column in self.needed):
            return 0
        return len(self.needed) + sum(bool(_named(column, keys)) for column in self.optional)

    def find_in(self, header: Sequence[str]) -> dict[str, list[int]]:
        """Each one's place, or those of numbered captions. Raises a `ValueError` if in doubt."""
        keys, places = [key_of(name) for name in header], {}
        for column in (*self.needed, *self.optional):
            if found := _named(column, keys):
                if len({_split(keys[index])[1] for index in found}) < len(found):
                    both = " and ".join(repr(header[index]) for index in found)
                    raise ValueError(f"each of {both} could be the {column}; rename all but one")
                places[column] = found
            elif column != "error" and (typo := _near_miss(column, header)):
                raise ValueError(f"is {typo!r} the column {column}? Correct it, or rename it")
        return places


def key_of(name: str) -> str:
    """`File name`, `file_name` and `Filenames` are one."""
    return re.sub(r"[\W_]", "", name.lower()).removesuffix("s")


def is_name_of(column: str, name: str) -> bool:
    return bool(_named(column, [key_of(name)]))


def _named(column: str, keys: Sequence[str]) -> list[int]:
    keys = [_split(key)[0] for key in keys] if column == "caption" else keys
    for names in map(str.split, NAMES[column]):
        if found := [index for index, key in enumerate(keys) if key in names]:
            return found
    return []


def _split(key: str) -> tuple[str, str]:
    """A name and its number."""
    name = key.rstrip("0123456789")
    return name.removesuffix("s"), key[len(name) :]


def _near_miss(column: str, header: Sequence[str]) -> str | None:
    # Of about its length: "Style no" is another column, and no typo.
    alike = {key: name for name in header if abs(len(key := key_of(name)) - len(column)) <= 1}
    return next((alike[key] for key in get_close_matches(column, alike, 1, cutoff=0.8)), None)
