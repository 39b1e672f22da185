"""The names of styles."""

NEUTRAL = "neutral"
LITERAL_STYLES = (NEUTRAL, "positive", "negative")  # They describe, where others invent.


def style_name(typed: str) -> str:
    """Style names ignore letter case and surrounding spaces."""
    return typed.strip().lower()
