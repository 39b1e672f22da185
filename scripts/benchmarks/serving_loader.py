"""Builds and drives the C++ loader, for the tests and the benchmark. It needs Linux and g++."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import tensorflow as tf
from tensorflow.core.protobuf.struct_pb2 import DictValue
from tensorflow_serving.apis.predict_pb2 import PredictResponse

from keras_stylecap.core.errors import ServerError
from keras_stylecap.serving.grpc_transport import as_lists, predict_request
from keras_stylecap.serving.protocol import SESSION_FILE
from keras_stylecap.serving.warmup import read_warmup


def build_loader(folder: Path) -> Path:
    program, libraries = folder / "loader", tf.sysconfig.get_lib()
    compiling = ["g++", str(Path(__file__).with_suffix(".cc")), "-DNDEBUG", "-w", f"-o{program}"]
    linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-Wl,--no-as-needed"]
    linking += ["-l:libtensorflow_cc.so.2", "-l:libtensorflow_framework.so.2"]
    subprocess.run([*compiling, *tf.sysconfig.get_compile_flags(), *linking], check=True)
    return program


class Loader:
    """One process with one version loaded. Without `xla` it refuses XLA, as a stock server does."""

    def __init__(self, program: Path, version: Path, xla: bool = False) -> None:
        self.version = version
        command: list[str | Path] = [program, version, version / SESSION_FILE, *["--xla"] * xla]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._process.__exit__(*error)

    def warm_up(self) -> list[Any]:
        return [self.answer(request) for request in read_warmup(self.version)]

    def predict(self, signature: str, inputs: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
        response = self.answer(predict_request("", signature, inputs))
        return {name: as_lists(tensor) for name, tensor in response.outputs.items()}

    def answer(self, request: Any) -> Any:
        """The `PredictResponse` to a `PredictRequest`."""
        assert self._process.stdin
        assert self._process.stdout
        fields = {name: {"tensor_value": tensor} for name, tensor in request.inputs.items()}
        fields["signature"] = {"string_value": request.model_spec.signature_name}
        content = DictValue(fields=fields).SerializeToString()
        self._process.stdin.write(len(content).to_bytes(8, "little") + content)
        self._process.stdin.flush()
        size = int.from_bytes(self._process.stdout.read(8), "little")
        found = DictValue.FromString(self._process.stdout.read(size)).fields
        if not found or "failure" in found:
            raise ServerError(found["failure"].string_value or "The loader has stopped.")
        return PredictResponse(outputs={name: x.tensor_value for name, x in found.items()})

    @property
    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])

    @property
    def cpu_seconds(self) -> float:
        """Since it started, on all cores."""
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
