"""Making exports, and looking into them."""

import numpy as np
import pytest
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from typer.testing import CliRunner

from keras_stylecap.cli.main import app


def export(*arguments):
    result = CliRunner().invoke(app, ["export", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def rows_of(loader, signature, inputs):
    """Fails unless the batch is dimension 0 of every output."""
    outputs = loader.predict(signature, inputs)
    assert {len(values) for values in outputs.values()} == {len(inputs["image_bytes"])}
    return [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]


def assert_same(row, captions):
    assert row["error"] == ""
    assert np.ravel(row["captions"]).tolist() == [caption.text for caption in captions]
    assert np.ravel(row["scores"]) == pytest.approx([x.score for x in captions], abs=2e-3)
    chances = [-1 if x.confidence is None else x.confidence for x in captions]
    assert np.ravel(row["confidence"]) == pytest.approx(chances, abs=2e-3)
    outputs = (np.ravel(row[key]).tolist() for key in ("sentences", "finished", "retrieved"))
    assert [*zip(*outputs, strict=True)] == [
        (x.sentence, x.finished, x.retrieved) for x in captions
    ]


def functions(version):
    [graph] = SavedModel.FromString((version / "saved_model.pb").read_bytes()).meta_graphs
    return graph.graph_def.library.function


def operations(version):
    return {node.op for function in functions(version) for node in function.node_def}
