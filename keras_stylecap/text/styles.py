"""The names of styles."""

NEUTRAL = "neutral"


def style_name(typed: str) -> str:
    """Style names ignore letter case and surrounding spaces."""
    return typed.strip().lower()
