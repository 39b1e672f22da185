"""What the package gives its callers."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Caption:
    """One caption of a photo.

    Args:
        text: In lower case, without punctuation.
        style: The one that was asked for.
        score: Higher is better, within one style: a log-probability, normalised by length.
        sentence: What is shown: with capitals and punctuation, and any prefix, suffix or hashtags.
        confidence: The chance that the subject is right, if the preset was calibrated.
        finished: False if the length limit cut it.
        retrieved: True for one of the preset's stored lines.
    """

    text: str
    style: str
    score: float
    sentence: str = ""
    confidence: float | None = None
    finished: bool = True
    retrieved: bool = False

    def to_dict(self) -> dict[str, Any]:
        """As in JSON Lines, for `json.dumps`."""
        confidence = None if self.confidence is None else round(self.confidence, 3)
        return asdict(self) | {"score": round(self.score, 4), "confidence": confidence}

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Region:
    """`box` is (x0, y0, x1, y1) in the upright photo's pixels. Attributes come likeliest first."""

    box: tuple[float, float, float, float]
    label: str
    score: float
    attributes: dict[str, float]

    @property
    def area(self) -> float:
        x0, y0, x1, y1 = self.box
        return (x1 - x0) * (y1 - y0)

    def __str__(self) -> str:
        return f"{self.label}: {', '.join(self.attributes)}" if self.attributes else self.label
