"""TF Serving's two ports on loopback, from its own protos and its documented JSON."""

import base64
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import tensorflow as tf
from tensorflow_serving.apis import prediction_service_pb2_grpc as service
from tensorflow_serving.apis.predict_pb2 import PredictRequest


class StatusError(Exception):
    """A model raises it to answer with this gRPC code, or the HTTP status that TF Serving gives."""

    def __init__(self, code, message):
        self.code, self.message = grpc.StatusCode[code], message
        self.status = _HTTP_STATUS[code]


_HTTP_STATUS = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "RESOURCE_EXHAUSTED": 429,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}


@contextmanager
def serving(models):
    """Yields the URL of each scheme. A model is a function from `PredictRequest` to response."""
    rest = ThreadingHTTPServer(("127.0.0.1", 0), _Rest)
    rest.models = models
    rpc = grpc.server(ThreadPoolExecutor(2))
    service.add_PredictionServiceServicer_to_server(_Rpc(models), rpc)
    ports = {"http": rest.server_port, "grpc": rpc.add_insecure_port("127.0.0.1:0")}
    threading.Thread(target=rest.serve_forever, args=[0.01]).start()
    rpc.start()
    try:
        yield {scheme: f"{scheme}://127.0.0.1:{port}" for scheme, port in ports.items()}
    finally:
        rpc.stop(None).wait()
        rest.shutdown()
        rest.server_close()


def _missing(name):
    return f"Servable not found for request: Latest({name})"


class _Rpc(service.PredictionServiceServicer):
    def __init__(self, models):
        self.models = models

    def Predict(self, request, context):  # noqa: N802
        if request.model_spec.name not in self.models:
            context.abort(grpc.StatusCode.NOT_FOUND, _missing(request.model_spec.name))
        try:
            return self.models[request.model_spec.name](request)
        except StatusError as error:
            context.abort(error.code, error.message)


class _Rest(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        body = json.loads(content, object_hook=_bytes_or_dict)
        found = re.fullmatch(r"/v1/models/([^/:]+):predict", self.path)
        if found[1] not in self.server.models:
            return self._send(404, {"error": _missing(found[1])})
        signature = body.get("signature_name", "serving_default")
        request = PredictRequest(model_spec={"name": found[1], "signature_name": signature})
        rows = body.get("instances")
        inputs = {key: [row[key] for row in rows] for key in rows[0]} if rows else body["inputs"]
        for name, values in inputs.items():
            dtype = tf.int64 if isinstance(values[0], int) else tf.string
            request.inputs[name].CopyFrom(tf.make_tensor_proto(values, dtype))
        try:
            response = self.server.models[found[1]](request)
        except StatusError as error:
            return self._send(error.status, {"error": error.message})
        outputs = {name: tf.make_ndarray(x).tolist() for name, x in response.outputs.items()}
        if rows:
            each = [{name: x[row] for name, x in outputs.items()} for row in range(len(rows))]
            return self._send(200, {"predictions": each})
        return self._send(200, {"outputs": outputs})

    def _send(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body, default=bytes.decode).encode())

    def log_message(self, *arguments):
        pass


def _bytes_or_dict(value):
    return base64.b64decode(value["b64"], validate=True) if list(value) == ["b64"] else value
