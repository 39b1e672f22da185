"""Times us beside eager PyTorch. It needs the `benchmark` extra, and an idle machine."""

import json
import os
import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from benchmarks.timing import GRAPH, OURS, TORCH, Race
from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import Pages
from keras_stylecap.core.errors import UsageError
from reports.markdown import publish, table

HEADLINES = ("decode", "train_step", "encoder")


def races(repeats: int) -> Iterator[tuple[str, Race]]:
    try:
        from benchmarks import decoding, encoder, flops, training, workload
    except ModuleNotFoundError as error:
        raise UsageError(f"{error}. Run: pip install '.[benchmark]'") from error
    from keras_stylecap import SentiAttend, StyleSeqCVAE

    size, steps = workload.Size(), min(repeats, 5)
    seqcvae = decoding.DecodingRaces(size, StyleSeqCVAE)
    yield "decode", seqcvae.greedy(20, repeats)
    yield "train_step", training.train_step("5 to a photo", size, size.batch_by_photo(), steps)
    yield "encoder", encoder.encode(repeats)
    yield "encoder_bfloat16", encoder.encode_in("bfloat16", repeats)
    yield "encoder_int8", encoder.encode_in("int8", repeats)
    by_length = size.batch_by_length()
    yield "train_step_by_length", training.train_step("of one length", size, by_length, steps)
    for captions in (1, 100):
        yield f"decode_{captions}", seqcvae.greedy(captions, repeats)
    yield "beam", seqcvae.beam(0, repeats)
    yield "two_constraints", seqcvae.beam(2, repeats)
    senti_attend = decoding.DecodingRaces(size, SentiAttend)
    yield "senti_attend", senti_attend.greedy(20, repeats)
    yield "senti_attend_beam", senti_attend.beam(0, repeats)
    yield "matmul", flops.large_product(2048, repeats)


def share_threads() -> int:
    """Both libraries get every core that this process may use."""
    threads = len(os.sched_getaffinity(0))
    os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(threads)
    os.environ["MKL_NUM_THREADS"], os.environ["CUDA_VISIBLE_DEVICES"] = str(threads), ""
    return threads


def races_table(results: dict[str, Race]) -> str:
    header = ["Work", "Ours, ms", "Without XLA, ms", "PyTorch, ms", "Speed-up", "Compiling, s"]
    rows = [
        [
            x.work,
            *(_milliseconds(x.seconds.get(rival)) for rival in (OURS, GRAPH, TORCH)),
            f"{x.speedup:.2f}",
            x.compile_seconds,
            round(x.gflops),
        ]
        for x in results.values()
    ]
    return table([*header, "GFLOP/s"], rows)


def _milliseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{1000 * seconds:,.0f}"


@reporting_errors()
def main(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    repeats: Annotated[int, typer.Option(min=1, help="Timed runs; at most 5 in training.")] = 9,
    update: Pages = None,
) -> None:
    """Prints the table of docs/speed.md against PyTorch."""
    threads, results = share_threads(), {}
    import_tensorflow_quietly()
    for key, result in races(repeats):
        results[key] = result
        print(f"{result.work}: {result.speedup:.2f} times PyTorch's speed", file=sys.stderr)
    if as_json:
        details = {key: x._asdict() | {"speedup": x.speedup} for key, x in results.items()}
        speedup = {key: results[key].speedup for key in HEADLINES}
        report = {"speedup": speedup, "races": details, "threads": threads}
        print(json.dumps(report, indent=2))
        return
    publish({"races": lambda: races_table(results)}, None, update, "speed ")


if __name__ == "__main__":
    typer.run(main)
