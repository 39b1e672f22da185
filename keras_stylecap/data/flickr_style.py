"""The photos' names in FlickrStyle10K's `train.p`, one for each line of the captions beside it."""

import pickletools
from pathlib import Path

from keras_stylecap.core.errors import DataError

NAMES_FILE = "train.p"
_OF_A_LIST = set(
    "PROTO FRAME MARK LIST EMPTY_LIST APPEND APPENDS PUT BINPUT LONG_BINPUT MEMOIZE STOP".split()
)


def read_names(path: Path) -> list[str]:
    """The pickle is only disassembled, so nothing in it can run."""
    names = []
    try:
        for code, argument, _ in pickletools.genops(path.read_bytes()):
            if code.name.endswith(("STRING", "UNICODE")):
                names.append(str(argument).strip())
            elif code.name not in _OF_A_LIST:
                raise ValueError(f"it has the instruction {code.name}")
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise DataError(f"{path} is not FlickrStyle's list of file names: {error}.") from error
    return names
