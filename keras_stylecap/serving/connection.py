"""Sends rows to a server in requests of a size that it takes, and waits while it is busy."""

import logging
import random
import re
import time
from collections.abc import Mapping, Sequence
from typing import Any

from keras_stylecap.core.errors import ServerBusyError, ServerError, UsageError
from keras_stylecap.serving.address import Address
from keras_stylecap.serving.protocol import MAX_ROWS
from keras_stylecap.serving.rest_transport import RestTransport

logger = logging.getLogger(__name__)

Row = Mapping[str, Any]

_LONGEST_WAIT = 16  # Seconds.
# TF Serving's own words. Its status codes do not tell these from other wrong requests.
_TOO_MANY_ROWS = re.compile(r"larger than maximum (?:input )?batch size (\d+)")
_NO_SIGNATURE = re.compile(r'Serving signature (?:name:|key) "\w+" not found')


class MissingSignatureError(ServerError):
    """The export is older than the signature, or its model has no use for it."""


class Connection:
    def __init__(self, address: Address, retries: int) -> None:
        if type(retries) is not int or retries < 0:
            raise UsageError(f"retries is {retries!r}. It must be a whole number from 0.")
        self._address, self._retries, self._most_rows = address, retries, MAX_ROWS
        self._predict = RestTransport(address).predict
        if address.scheme.startswith("grpc"):
            from keras_stylecap.serving.grpc_transport import GrpcTransport  # Loads TensorFlow.

            self._predict = GrpcTransport(address).predict

    def answers(self, signature: str, rows: Sequence[Row]) -> list[Row]:
        """The outputs for each row of inputs."""
        found: list[Row] = []
        while batch := rows[len(found) : len(found) + self._most_rows]:
            try:
                found += self._request(signature, batch)
            except ServerError as error:
                if _NO_SIGNATURE.search(str(error)):
                    raise MissingSignatureError(str(error)) from error
                limit = _TOO_MANY_ROWS.search(str(error))
                if not (limit and 0 < int(limit[1]) < len(batch)):
                    raise
                self._most_rows = int(limit[1])
        return found

    def _request(self, signature: str, rows: Sequence[Row]) -> list[Row]:
        outputs = self._retrying(signature, {key: [row[key] for row in rows] for key in rows[0]})
        if not {"error", "scores"} <= set(outputs):
            raise self._address.refused("it is not a model that `stylecap export` wrote.")
        return [dict(zip(outputs, x, strict=True)) for x in zip(*outputs.values(), strict=True)]

    def _retrying(self, signature: str, inputs: dict[str, list[Any]]) -> dict[str, Any]:
        for retry in range(self._retries):
            try:
                return self._predict(signature, inputs)
            except ServerBusyError as error:
                # At random, or clients that were turned away together would come back together.
                seconds = min(2**retry, _LONGEST_WAIT) * random.SystemRandom().uniform(0.5, 1)
                logger.warning("%s. Trying again in %.1f s.", str(error).rstrip("."), seconds)
                time.sleep(seconds)
        return self._predict(signature, inputs)
