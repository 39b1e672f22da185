"""What the package gives its callers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Caption:
    """`score` is a length-normalised log-probability: higher is better, within one style."""

    text: str
    style: str
    score: float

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
