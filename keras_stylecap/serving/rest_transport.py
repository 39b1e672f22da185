"""TF Serving's REST interface, which needs no TensorFlow on this side."""

import base64
import json
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from keras_stylecap.serving.address import Address


class RestTransport:
    def __init__(self, address: Address) -> None:
        self.address = address

    def predict(self, signature: str, inputs: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
        address = self.address
        body = json.dumps({"signature_name": signature, "inputs": inputs}, default=_as_base64)
        url = f"{address}/v1/models/{address.model}:predict"
        request = Request(url, body.encode(), {"Content-Type": "application/json"})
        try:
            with urlopen(request, timeout=address.timeout) as response:
                return dict(json.load(response)["outputs"])
        except HTTPError as error:
            explain = {
                HTTPStatus.NOT_FOUND: address.lacks_model,
                HTTPStatus.TOO_MANY_REQUESTS: address.busy,
                HTTPStatus.SERVICE_UNAVAILABLE: address.busy,
                HTTPStatus.GATEWAY_TIMEOUT: address.busy,
            }
            raise explain.get(error.code, address.refused)(_message(error)) from error  # type: ignore[call-overload]
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, TimeoutError):
                raise address.too_slow(cause) from error
            raise address.unavailable(getattr(cause, "strerror", None) or repr(cause)) from error
        except (ValueError, KeyError, TypeError) as error:
            raise address.unavailable("something else answered") from error


def _as_base64(content: bytes) -> dict[str, str]:
    return {"b64": base64.b64encode(content).decode()}


def _message(error: HTTPError) -> str:
    try:
        return str(json.load(error)["error"])
    except (OSError, ValueError, KeyError, TypeError):  # Not JSON, such as a proxy's error page.
        return f"HTTP {error.code} {error.reason}"
