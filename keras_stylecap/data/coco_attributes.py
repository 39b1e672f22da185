"""COCO Attributes' published pickle, read without running any code that it names."""

import codecs
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from keras_stylecap.core.errors import DataError

_ARRAY_PARTS = {
    "_reconstruct": np.zeros(1).__reduce__()[0],
    "scalar": np.float64().__reduce__()[0],
}
_ALLOWED = {
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("_codecs", "encode"): codecs.encode,  # How Python 3 writes bytes in Python 2's protocols.
    **{
        (module, name): part
        for module in ("numpy.core.multiarray", "numpy._core.multiarray")
        for name, part in _ARRAY_PARTS.items()
    },
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not plain data")
        return _ALLOWED[module, name]


class AttributeLabels(NamedTuple):
    present: frozenset[str]  # Seen by at least `min_votes` of the labellers.
    unknown: frozenset[str]  # Not labelled, which the file marks with -1.


def read_coco_attributes(path: Path, min_votes: float) -> dict[int, AttributeLabels]:
    """By COCO annotation id."""
    try:
        with path.open("rb") as file:
            stored = _ArraysOnly(file, encoding="latin1").load()
        # "cute / adorable" goes by its first name.
        names = [
            attribute["name"].partition("/")[0].strip().lower()
            for attribute in sorted(stored["attributes"], key=lambda attribute: attribute["id"])
        ]
        if "ann_attrs" in stored:
            votes = {key: entry["attrs_vector"] for key, entry in stored["ann_attrs"].items()}
        else:
            votes = {stored["patch_id_to_ann_id"][key]: v for key, v in stored["ann_vecs"].items()}
        columns = np.array(names, object)
        return {
            int(key): AttributeLabels(
                frozenset(columns[np.asarray(shares) >= min_votes]),
                frozenset(columns[np.asarray(shares) < 0]),
            )
            for key, shares in votes.items()
        }
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # Damaged pickles fail in every way there is.
        raise DataError(f"{path} is not COCO Attributes' pickle: {error!r}") from error
