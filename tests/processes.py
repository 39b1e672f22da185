"""Real processes, and workers on loopback."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

PATIENCE = 400  # Seconds. It only keeps a hang from stopping the whole suite.
ON_A_CPU = {"CUDA_VISIBLE_DEVICES": ""}


def two_workers():
    """The environment of each."""
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
        cluster = {"worker": [f"127.0.0.1:{own.getsockname()[1]}" for own in sockets]}
    tasks = ({"type": "worker", "index": index} for index in range(2))
    return [{"TF_CONFIG": json.dumps({"cluster": cluster, "task": task})} for task in tasks]


@contextmanager
def running(folder, *programs):
    """Starts Python for each pair of arguments and environment. Yields a function that waits."""
    logs = [folder / f"process_{index}.log" for index in range(len(programs))]
    with ExitStack() as stack:
        processes = []
        for (arguments, environment), log in zip(programs, logs, strict=True):
            process = subprocess.Popen(
                [sys.executable, *map(str, arguments)],
                env=os.environ | ON_A_CPU | environment,
                stdout=stack.enter_context(log.open("w")),
                stderr=subprocess.STDOUT,
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            processes.append(process)
        yield lambda: ([p.wait(PATIENCE) for p in processes], [log.read_text() for log in logs])
