"""`stylecap caption --sidecar`: each photo's captions in a text file beside it."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from keras_stylecap.cli.each_photo import Input
from keras_stylecap.core.errors import PhotoError
from keras_stylecap.core.files import write_whole
from keras_stylecap.core.results import Caption
from keras_stylecap.data.folders import Sidecars


def without_sidecars(inputs: Sequence[Input], sidecars: Sidecars) -> list[Input]:
    def is_done(file: str) -> bool:
        return os.path.isfile(file) and os.path.lexists(sidecars.of(Path(file)))

    left = [given for given in inputs if not is_done(given.file)]
    if kept := len(inputs) - len(left):
        print(f"Sidecars kept: {kept:,}. --overwrite replaces them.", file=sys.stderr)
    return left


def with_sidecar(
    generate: Callable[[str], list[Caption]], sidecars: Sidecars, file: str
) -> list[Caption]:
    captions = generate(file)
    if captions:  # A rerun would skip a photo that has an empty file.
        path = sidecars.of(Path(file))
        try:
            write_whole(path, "".join(f"{caption.sentence}\n" for caption in captions).encode())
        except OSError as error:
            raise PhotoError(f"Cannot write {path}: {error.strerror}.") from error
    return captions
