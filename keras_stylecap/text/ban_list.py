"""Words that no caption may use, anywhere or of certain people."""

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path

from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.files import read_text
from keras_stylecap.text.tokens import tokenize

Bans = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

DEFAULT_BAN_LIST = Path(__file__).with_name("banned.txt")

CHILDREN = frozenset(
    """child children kid kids boy boys girl girls toddler toddlers baby babies infant youth youths
    youngster youngsters teen teens teenager teenagers son daughter student students""".split()
)
PEOPLE = CHILDREN | frozenset(
    """person people man men woman women guy guys lady ladies gentleman gentlemen male males
    female females adult adults mother father mom dad parent parents brother brothers sister
    sisters husband wife bride groom lover lovers grandmother grandfather friend friends family
    couple group crowd team audience spectator spectators onlookers fan fans tourist tourists
    pedestrian pedestrians passenger passengers customer customers individual individuals someone
    teacher worker workers vendor chef farmer fisherman fishermen cowboy soldier soldiers officer
    officers policeman policemen firefighter fireman monk monks driver artist musician musicians
    singer guitarist performer performers dancer dancers cheerleader cheerleaders clown athlete
    athletes player players batter pitcher catcher goalie quarterback referee coach boxer boxers
    wrestler wrestlers gymnast jockey jockeys skateboarder skateboarders skater skaters boarder
    snowboarder snowboarders skier skiers surfer surfers biker bikers cyclist cyclists bicyclist
    bicyclists motorcyclist motorcyclists rider riders climber climbers hiker hikers backpacker
    runner runners swimmer swimmers diver racer racers kayaker he she face faces skin""".split()
)


@dataclass(frozen=True)
class BanList:
    """Words banned anywhere, where they describe a person, and in a caption that has a child."""

    anywhere: frozenset[str] = frozenset()
    of_people: frozenset[str] = frozenset()
    near_children: frozenset[str] = frozenset()

    @classmethod
    def of(cls, added: Bans | None, no_default: bool = False) -> "BanList":
        """The default list with a file's words, or with a list of words and of `Path`s."""
        banned = cls() if no_default else cls.load()
        given = [Path(added)] if isinstance(added, str | os.PathLike) else [*(added or ())]
        for file in (x for x in given if isinstance(x, os.PathLike)):
            banned |= cls.load(Path(file))
        return banned | cls.parse(x for x in given if isinstance(x, str))

    @classmethod
    def load(cls, path: Path = DEFAULT_BAN_LIST) -> "BanList":
        return cls.parse(read_text(path).split("\n"), str(path))

    def __or__(self, other: "BanList") -> "BanList":
        return BanList(*(a | b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @classmethod
    def parse(cls, lines: Iterable[str], origin: str = "the ban list") -> "BanList":
        """Each line is `word`, `word <person>` or `word <child>`, and perhaps a ` # comment`."""
        by_mark: dict[str, set[str]] = {"": set(), "person>": set(), "child>": set()}
        for number, line in enumerate(lines, start=1):
            if not (entry := _entry(line)):
                continue
            text, _, mark = entry.partition("<")
            word = text.strip()
            # Its tokens alone will not do: those of "a$$" are the word "a".
            if tokenize(word) != [word] or mark not in by_mark:
                raise UsageError(
                    f"Line {number} of {origin} is {line.strip()[:80]!r}. Write one word a line, "
                    "with no symbols, alone or followed by <person> or <child>."
                )
            by_mark[mark].add(word)
        return cls(*map(frozenset, by_mark.values()))


def _entry(line: str) -> str:
    """Without a comment, invisible characters, and the bullet, quotes and comma of a list."""
    visible = "".join(c for c in line if unicodedata.category(c) != "Cf")
    entry = re.split(r"(?:^|\s)#", unicodedata.normalize("NFKC", visible).lower())[0]
    entry = re.sub(r"^[-*\u2022]\s", "", entry.strip()).rstrip(",; \t")
    if re.fullmatch(r"""["'\u2018\u201c].+["'\u2019\u201d]""", entry):
        entry = entry[1:-1]
    return re.sub(r"(?<=\w\w)\.$", "", entry.strip())
