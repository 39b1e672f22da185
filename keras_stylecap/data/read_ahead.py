"""Lets code that goes photo by photo have several under way."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

from keras_stylecap.core.errors import PhotoError
from keras_stylecap.core.workers import in_order
from keras_stylecap.data.photo_tasks import PhotoResult, PhotoTask, attempt, caption_task


class ReadAhead:
    """As `work`, but the `planned` tasks have their `answers`. Those must come in order."""

    def __init__(
        self,
        work: Callable[[PhotoTask], Any],
        planned: Sequence[PhotoTask],
        answers: Iterator[Callable[[], Any]],
    ) -> None:
        self._work, self._planned = work, set(planned)
        self._answers = zip(planned, answers, strict=True)

    @classmethod
    def in_threads(cls, work: Callable[[PhotoTask], Any], tasks: Sequence[PhotoTask]) -> Self:
        return cls(work, tasks, in_order(work, tasks))

    @classmethod
    def in_batches(
        cls,
        generate: Callable[..., Any],
        options: Mapping[str, Any],
        tasks: Sequence[PhotoTask],
        size: int,
    ) -> Self:
        """For a server. A table's row with options of its own goes alone."""
        alike = [task for task in tasks if not task.options]

        def answers() -> Iterator[Callable[[], Any]]:
            for start in range(0, len(alike), size):
                try:
                    results = generate([x.file for x in alike[start : start + size]], **options)
                except PhotoError as error:
                    results = error.results
                yield from (partial(_unless_error, result) for result in results)

        return cls(partial(caption_task, generate, options), alike, answers())

    def __call__(self, task: PhotoTask) -> Any:
        if task not in self._planned:
            return self._work(task)
        return next(answer for planned, answer in self._answers if planned is task)()


def attempt_each(
    tasks: Sequence[PhotoTask], work: Callable[[PhotoTask], list[Any]]
) -> Iterator[PhotoResult]:
    """As `attempt` on each in turn, with several under way."""
    ahead = ReadAhead.in_threads(work, [task for task in tasks if not task.error])
    return (attempt(task, ahead) for task in tasks)


def _unless_error(result: Any) -> Any:
    if isinstance(result, PhotoError):
        raise result
    return result
