"""METEOR and SPICE through pycocoevalcap. Both need Java."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

from pycocoevalcap.meteor import meteor as coco_meteor
from pycocoevalcap.spice.spice import Spice

from keras_stylecap.core.errors import DataError
from keras_stylecap.evaluation.metrics.accuracy import Score, Scorer, TextsByPhoto, as_coco

METEOR_SECONDS = 600.0


class _Meteor(coco_meteor.Meteor):
    """pycocoevalcap's own fails in a locale with decimal commas, and then hangs on exit."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.meteor_p, self.lock = process, threading.Lock()

    def __del__(self) -> None:
        pass


@contextmanager
def meteor_scorer(seconds: float = METEOR_SECONDS) -> Iterator[Scorer]:
    """One Java process serves every call, each of which may take `seconds`."""
    jar = Path(coco_meteor.__file__).with_name(coco_meteor.METEOR_JAR)
    java = [find_java("METEOR"), "-Xmx2G", "-Duser.language=en", "-Duser.country=US"]
    command = [*java, "-Dfile.encoding=UTF-8", "-jar", str(jar), *"- - -stdio -l en -norm".split()]
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=jar.parent)

    def meteor(captions: Sequence[str], references: TextsByPhoto) -> dict[str, Score]:
        limit = threading.Timer(seconds, process.kill)
        limit.start()
        try:
            found = _Meteor(process).compute_score(*as_coco(captions, references))
        except (OSError, ValueError) as error:
            cause = f"took over {seconds:g} seconds" if process.wait() < 0 else "ended early"
            raise DataError(f"METEOR's Java process {cause}.") from error
        finally:
            limit.cancel()
        return {"meteor": Score.of(*found)}

    with suppress(BrokenPipeError), process:
        try:
            yield meteor
        finally:
            process.kill()


def spice(captions: Sequence[str], references: TextsByPhoto) -> dict[str, Score]:
    """Its first use downloads Stanford CoreNLP into pycocoevalcap's folder."""
    find_java("SPICE")
    try:
        with _stdout_to_stderr():
            corpus, each = Spice().compute_score(*as_coco(captions, references))
    except (OSError, subprocess.CalledProcessError) as error:
        raise DataError(
            f"SPICE failed: {error}. It needs Java 8 to 14 (see `java -version`), and on first "
            "use a network, to download Stanford CoreNLP."
        ) from error
    return {"spice": Score.of(corpus, [scores["All"]["f"] for scores in each])}


def find_java(metric: str) -> str:
    if not (program := shutil.which("java")):
        raise DataError(f"{metric} needs Java, and there is no `java` on PATH.")
    return program


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Also redirects child processes, whose progress would otherwise mix with the scores."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(original, 1)
        os.close(original)
