"""Where a served model is, and the error messages for failing to reach it."""

import math
import re
from dataclasses import dataclass
from typing import Self

from keras_stylecap.core.errors import ServerBusyError, ServerError, UsageError

_URL = re.compile(
    r"(?P<scheme>(?i:https?|grpcs?))://(?P<host>(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::[0-9]{1,5})?)"
    r"(?P<prefix>(?:/[\w.~%-]+)*?)(?:/v1/models/(?P<model>[\w.-]+)(?::predict)?)?/*",
    re.ASCII,
)


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    prefix: str  # The path at which a proxy serves TF Serving.
    model: str
    timeout: float

    @classmethod
    def parse(cls, url: str, model: str, timeout: float) -> Self:
        """A model's name in the `url` takes the place of `model`."""
        found = _URL.fullmatch(url.strip())
        if not found:
            raise UsageError(
                f"{url!r} is no server's address. Give http://HOST:8501 for REST, or "
                "grpc://HOST:8500 for gRPC."
            )
        model = found["model"] or model
        if not re.fullmatch(r"\w[\w.-]*", model, re.ASCII):
            raise UsageError(f"{model!r} is no model's name. Give the one that the server has.")
        if not 0 < timeout < math.inf:
            raise UsageError(f"The timeout is {timeout}. It must be more than 0 seconds.")
        return cls(found["scheme"].lower(), found["host"], found["prefix"], model, timeout)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}{self.prefix}"

    def unavailable(self, cause: object) -> ServerError:
        return ServerError(
            f"TF Serving is not available at {self}: {cause}. Check that it runs. By default, "
            "http:// is on port 8501 and grpc:// on 8500."
        )

    def busy(self, cause: object) -> ServerBusyError:
        return ServerBusyError(f"{self} is busy: {cause}")

    def too_slow(self, cause: object) -> ServerError:
        return ServerError(f"{self} did not answer within {self.timeout:g} seconds: {cause}.")

    def lacks_model(self, cause: object) -> ServerError:
        return ServerError(f"{self} has no model {self.model!r}, or is still loading it: {cause}.")

    def refused(self, cause: object) -> ServerError:
        return ServerError(f"{self} refused the request for {self.model!r}: {cause}")
