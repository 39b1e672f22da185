"""Text that cannot steer a terminal."""

import re

# Controls, line separators, overrides of the writing direction, and a file name's stray bytes.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escaped(text: str) -> str:
    """On one line, with escapes such as `\\x1b`. Accents, emoji and their joiners stay."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)
