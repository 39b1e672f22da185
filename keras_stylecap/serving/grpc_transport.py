"""TF Serving's gRPC interface."""

from collections.abc import Mapping, Sequence
from typing import Any

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from keras_stylecap.serving.address import Address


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
        try:
            response = PredictionServiceStub(self._channel).Predict(request, address.timeout)
        except grpc.RpcError as error:
            explain = {
                grpc.StatusCode.UNAVAILABLE: address.unavailable,
                grpc.StatusCode.DEADLINE_EXCEEDED: address.too_slow,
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
