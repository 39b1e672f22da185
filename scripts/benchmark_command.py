"""Times whole commands beside the released commit and SmolVLM. It needs an idle machine."""

import compileall
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Annotated

import numpy as np
import typer

from benchmarks.command import Cost, run, write_photos
from keras_stylecap.cli.console import reporting_errors
from keras_stylecap.cli.script_options import DataFolder, OnlyTables, Pages
from reports.markdown import publish, table

ROOT = Path(__file__).parents[1]
RELEASED = "9cd019f"
STYLES = ("neutral", "positive", "negative", "romantic", "humorous")
DEFAULT, FLOAT32, FAST = (), ("--precision", "float32"), ("--fast",)
WARM_UP, TIMED = 4, 10  # Photos, for the time of one.
_FROM_TREE = """
import sys
sys.path.insert(0, sys.argv.pop(1))
from keras_stylecap.cli.main import app
app()
"""
_ONE_AT_A_TIME = """
import json, sys
from keras_stylecap import Captioner
for captions in Captioner.from_preset().generate_iter(iter(sys.argv[2:]), sys.argv[1].split(",")):
    print(json.dumps([caption.sentence for caption in captions]), flush=True)
"""
Rows = Iterator[Sequence[object]]


def command_rows(scratch: Path, repeats: int) -> Rows:
    archive = subprocess.check_output(["git", "archive", RELEASED, "keras_stylecap"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=scratch, check=True)
    for tree in (scratch, ROOT):  # As an installation does.
        compileall.compile_dir(tree / "keras_stylecap", quiet=1)
    write_photos(small := scratch / "small", 200, (640, 480))
    write_photos(large := scratch / "large", 20, (4000, 3000))
    five = [f"--style={style}" for style in STYLES]
    many = [*sorted(small.iterdir())[:20], "--model=style_seqcvae", "-n", 20, "--seed=0"]
    works: dict[str, tuple[Sequence[object], list[tuple[str, ...]]]] = {
        "The first caption": ([small / "0.jpg"], [FLOAT32, DEFAULT]),
        "200 photos in five styles": ([small, *five], [FLOAT32, DEFAULT, FAST]),
        "20 photos of 12 megapixels": ([large], [DEFAULT]),
        "20 photos, `style_seqcvae -n 20`": (many, [DEFAULT]),
    }

    def caption(tree: Path, *arguments: object) -> Cost:
        return run(sys.executable, "-c", _FROM_TREE, tree, "caption", "--format=jsonl", *arguments)

    for first_use in (DEFAULT, FAST):  # It makes the int8 encoder.
        caption(ROOT, small / "0.jpg", *first_use)
    for work, (arguments, settings) in works.items():
        costs = defaultdict(list)
        for _ in range(repeats):  # In turn, so that a drift slows all.
            costs[f"Commit {RELEASED}"].append(caption(scratch, *arguments))
            for flags in settings:
                name = f"`{' '.join(flags)}`" if flags else "Default"
                costs[name].append(caption(ROOT, *arguments, *flags))
        seconds = [median(x.line_seconds[-1] for x in own) for own in costs.values()]
        for (name, own), taken in zip(costs.items(), seconds, strict=True):
            peak = median(x.peak_gb for x in own)
            yield work, name, taken, f"{seconds[0] / taken:.2f}", f"{peak:.2f}"


def peer_rows(labels: Path, root: Path) -> Rows:
    from keras_stylecap.training.calibration import names_subject
    from reports.everyday_table import reported_photos

    photos = reported_photos(labels)
    files = [root / photo["image"] for photo in photos]
    programs: dict[str, list[object]] = {
        "SmolVLM-256M": [sys.executable, ROOT / "scripts/benchmarks/smolvlm.py"],
        "`senti_attend`": [sys.executable, "-c", _ONE_AT_A_TIME],
    }
    theirs = 0.0
    for name, program in programs.items():
        five = run(*program, ",".join(STYLES), *files[: WARM_UP + TIMED])
        seconds = float(np.median(np.diff(five.line_seconds)[-TIMED:]))
        theirs = theirs or seconds
        one = run(*program, "neutral", *files)
        pairs = zip(map(json.loads, one.lines), photos, strict=True)
        named = fmean(100 * names_subject(text.lower(), photo["names"]) for [text], photo in pairs)
        timings = (np.median(np.diff(one.line_seconds)), seconds)
        yield name, *(f"{x:.3f}" for x in timings), theirs / seconds, f"{five.peak_gb:.2f}", named


@reporting_errors()
def main(
    data: DataFolder = Path(),
    labels: Annotated[Path, typer.Option(help="Under --data.")] = Path("everyday/dev.jsonl"),
    repeats: Annotated[int, typer.Option(min=1, help="Timed runs of each command.")] = 5,
    update: Pages = None,
    only: OnlyTables = None,
) -> None:
    """Prints two tables of docs/speed.md. The second needs the `benchmark` extra."""
    command = ["Work", "Version", "Seconds", "Speed-up", "Peak memory, GB"]
    peer = ["", "One style, s", "Five styles, s", "Speed-up", "Peak memory, GB", "Subject named, %"]
    with tempfile.TemporaryDirectory() as scratch:
        tables = {
            "command": lambda: table(command, command_rows(Path(scratch), repeats)),
            "peer": lambda: table(peer, peer_rows(data / labels, data)),
        }
        publish(tables, only, update, "speed ")


if __name__ == "__main__":
    typer.run(main)
