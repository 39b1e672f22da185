"""COCO Attributes' published pickle, read without running any code that it names."""

import codecs
import pickle
from collections import OrderedDict, defaultdict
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
    ("collections", "defaultdict"): defaultdict,
    ("collections", "OrderedDict"): OrderedDict,
    # What a `defaultdict` fills in, by the names of Python 2 and of Python 3.
    **{
        (module, kind.__name__): kind
        for module in ("__builtin__", "builtins")
        for kind in (dict, list, set, tuple, int, float, str)
    },
    ("__builtin__", "long"): int,
    ("__builtin__", "unicode"): str,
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
            ids, vectors = stored["patch_id_to_ann_id"], stored["ann_vecs"]
            votes = {ids[patch]: shares for patch, shares in vectors.items() if patch in ids}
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
        if path.suffix.lower() in (".jbl", ".joblib") or "joblib" in str(error):
            raise DataError(
                f"{path} is a joblib file, which cannot be read without running code from it. "
                "Use COCO Attributes' other download, cocottributes_eccv_version.pkl."
            ) from error
        raise DataError(f"{path} is not COCO Attributes' pickle: {error!r}") from error
