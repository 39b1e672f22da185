"""One caption of a photo."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Caption:
    """`score` is a length-normalised log-probability: higher is better, within one style."""

    text: str
    style: str
    score: float

    def __str__(self) -> str:
        return self.text
