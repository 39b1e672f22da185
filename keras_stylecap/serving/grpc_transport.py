"""TF Serving's gRPC interface."""

import re
import time
from collections.abc import Mapping, Sequence
from typing import Any

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from keras_stylecap.serving.address import Address

_NO_CONNECTION = re.compile("failed to connect|DNS resolution failed|errors resolving")


class GrpcTransport:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._channel = (
            grpc.secure_channel(address.host, grpc.ssl_channel_credentials())
            if address.scheme == "grpcs"
            else grpc.insecure_channel(address.host)
        )

    def predict(self, signature: str, inputs: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
        address = self.address
        request = predict_request(address.model, signature, inputs)
        start = time.monotonic()
        try:
            response = PredictionServiceStub(self._channel).Predict(request, address.timeout)
        except grpc.RpcError as error:
            # gRPC gives the client's own failures the codes of a busy server.
            is_down = _NO_CONNECTION.search(error.details() or "")
            is_late = time.monotonic() - start > 0.95 * address.timeout
            explain = {
                grpc.StatusCode.RESOURCE_EXHAUSTED: address.busy,
                grpc.StatusCode.UNAVAILABLE: address.unavailable if is_down else address.busy,
                grpc.StatusCode.DEADLINE_EXCEEDED: address.too_slow if is_late else address.busy,
                grpc.StatusCode.NOT_FOUND: address.lacks_model,
            }
            raise explain.get(error.code(), address.refused)(error.details()) from error
        return {name: as_lists(tensor) for name, tensor in response.outputs.items()}


def predict_request(model: str, signature: str, inputs: Mapping[str, Sequence[Any]]) -> Any:
    request = PredictRequest(model_spec={"name": model, "signature_name": signature})
    for name, values in inputs.items():
        dtype = tf.int64 if name == "seed" else tf.string
        request.inputs[name].CopyFrom(tf.make_tensor_proto(values, dtype))
    return request


def as_lists(tensor: Any) -> Any:
    """A `TensorProto` as REST would give it."""
    array = tf.make_ndarray(tensor)
    is_text = array.dtype == object
    return (np.vectorize(bytes.decode, [object])(array) if is_text else array).tolist()
