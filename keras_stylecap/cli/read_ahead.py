"""Lets a command that goes photo by photo send a server several at once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from keras_stylecap.core.errors import PhotoError
from keras_stylecap.data.photo_tasks import PhotoTask, caption_task
from keras_stylecap.serving.protocol import MAX_ROWS


class ReadAhead:
    """As `caption_task`, but it also asks for the next of `tasks`, and keeps their answers.

    A table's row with options of its own goes alone.
    """

    def __init__(
        self, generate: Callable[..., Any], options: Mapping[str, Any], tasks: Sequence[PhotoTask]
    ) -> None:
        self._generate, self._options = generate, options
        self._alike = [task for task in tasks if not (task.options or task.error)]
        self._place = {task: place for place, task in enumerate(self._alike)}
        self._answers: dict[PhotoTask, Any] = {}

    def __call__(self, task: PhotoTask) -> Any:
        if (place := self._place.get(task)) is None:
            return caption_task(self._generate, self._options, task)
        if task not in self._answers:
            batch = self._alike[place : place + MAX_ROWS]
            try:
                results = self._generate([each.file for each in batch], **self._options)
            except PhotoError as error:
                results = error.results
            self._answers = dict(zip(batch, results, strict=True))
        if isinstance(answer := self._answers[task], PhotoError):
            raise answer
        return answer
