"""What a resumed run's config may change."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from keras_stylecap.core.errors import UsageError

_LENGTH = ("fit.epochs", "fit.steps")
_SPREAD_SCHEDULES = ("cosine", "linear")
_OF_DETECTING = """test_proposals mention_rate open_vocabulary score_threshold attribute_threshold
    nms_iou min_regions max_regions""".split()
# These touch no weight, only how a model is decoded and scored.
_FREE = (
    *"search style_search choose_by data.validation augmentation.rebalance".split(),
    *("concepts.lines", "concepts.line_edits"),
    *(f"model.{name}" for name in _OF_DETECTING),
)

Changes = Iterator[tuple[str, str]]  # Each dotted key, and what became of it.


def changes_scores(
    old: Mapping[str, Any], new: Mapping[str, Any], chosen: Mapping[str, Any], run: Path
) -> bool:
    """Whether earlier scores no longer compare. A change to the training itself is refused.

    `chosen` is the part of `new` that differs from the defaults. A key that `old` lacks, because
    an earlier release wrote it, counts as a change only if it is in `chosen`.
    """
    changes = dict([*_changes(old, new, ""), *_additions(old, chosen, "")])
    length = [f"{key} {changes.pop(key)}" for key in _LENGTH if key in changes]
    if refused := [f"{key} {how}" for key, how in changes.items() if not _is_free(key)]:
        raise UsageError(
            f"The run in {run} began with other settings: {'; '.join(refused)}. "
            "Put them back, or choose another --out."
        )
    if length and (schedule := new["fit"].get("schedule")) in _SPREAD_SCHEDULES:
        raise UsageError(
            f"{'; '.join(length)}, but the {schedule} schedule of the run in {run} is spread over "
            "its length, so the steps so far would have had other learning rates. Put it back, or "
            f"choose another --out. A captioner can go on there with `start_from: {run / 'last'}`."
        )
    return bool(changes)


def with_commits(old: Any, new: Any) -> Any:
    """Release 0.1 stored null for a network's revision. Such a run takes the one now in use."""
    if not (isinstance(old, dict) and isinstance(new, Mapping)):
        return old
    return {
        key: (value or new.get(key)) if key == "revision" else with_commits(value, new.get(key))
        for key, value in old.items()
    }


def _is_free(key: str) -> bool:
    return any(f"{key}.".startswith(f"{free}.") for free in _FREE)


def _additions(old: Any, chosen: Any, key: str) -> Changes:
    if isinstance(old, dict) and isinstance(chosen, Mapping):
        for name, value in chosen.items():
            inner = f"{key}.{name}".lstrip(".")
            if name in old:
                yield from _additions(old[name], value, inner)
            else:
                yield inner, f"was not set and is now {value!r}"


def _changes(old: Any, new: Any, key: str) -> Changes:
    """Walks the old keys only, so that a setting added by a later release is no change."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, Mapping):
        for name, value in old.items():
            yield from _changes(value, new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield key, f"was {old!r} and is now {new!r}"
