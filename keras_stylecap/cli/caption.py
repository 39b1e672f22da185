"""`stylecap caption`."""

import logging
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_stylecap.cli.ban_options import BanListFile, NoDefaultBans
from keras_stylecap.cli.console import import_tensorflow_to_caption, reporting_errors
from keras_stylecap.cli.each_photo import Recursive, run_each
from keras_stylecap.cli.printers import CaptionPrinter
from keras_stylecap.cli.sidecar_writer import SidecarWriter
from keras_stylecap.core.errors import UsageError
from keras_stylecap.core.results import Caption
from keras_stylecap.data.formats.choice import FormatName, choose_format
from keras_stylecap.data.output_file import OutputFile
from keras_stylecap.data.photo_tasks import PhotoTask, caption_task, list_tasks
from keras_stylecap.data.read_ahead import ReadAhead
from keras_stylecap.generation.search_settings import MAX_CAPTIONS, Grounding, Method
from keras_stylecap.presets.config import PresetConfig, find_preset
from keras_stylecap.presets.request import Request
from keras_stylecap.serving.client import Client
from keras_stylecap.serving.protocol import MAX_ROWS
from keras_stylecap.vision.precision import Precision

logger = logging.getLogger(__name__)

_SENT_TO_SERVER = "style n seed include avoid plain subject prefix suffix".split()


def _search_option(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Search (the preset has the defaults)")


def _words_option(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Words on demand")


def _shape_option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Shape")


def _server_option(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Caption on TF Serving")


@reporting_errors()
def caption(
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="[INPUT]...", help="Photos and folders.")
    ] = None,
    table: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="CSV or JSON Lines with image, and optionally subject, style, include and avoid. "
            "Its other columns come out with the captions.",
        ),
    ] = None,
    model: Annotated[
        str,
        typer.Option(
            help="senti_attend, style_seqcvae, style_seqcvae_grounded or a preset's directory. "
            "With --server, the name that the server has."
        ),
    ] = "senti_attend",
    style: Annotated[
        list[str] | None,
        typer.Option(
            help="Repeat it for several. senti_attend and style_seqcvae have neutral (the "
            "default), positive, negative, romantic and humorous."
        ),
    ] = None,
    n: Annotated[
        int, typer.Option("-n", help=f"Different captions in each style, up to {MAX_CAPTIONS}.")
    ] = 1,
    format_name: Annotated[
        FormatName | None,
        typer.Option("--format", help="Default: text, or what the name of --output implies."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the results here. A stopped run resumes."),
    ] = None,
    plain: Annotated[
        bool, typer.Option("--plain", help="Lower case, without punctuation.")
    ] = False,
    ban_list: BanListFile = None,
    no_default_bans: NoDefaultBans = False,
    prefix: Annotated[str | None, _shape_option("Goes before each caption.", "TEXT")] = None,
    suffix: Annotated[str | None, _shape_option("Goes after each caption.", "TEXT")] = None,
    hashtags: Annotated[
        int | None, _shape_option("At most this many, of what the photo surely shows.", "N")
    ] = None,
    max_chars: Annotated[
        int | None, _shape_option("The longest caption, which is still a whole sentence.", "N")
    ] = None,
    subject: Annotated[
        str | None, _words_option("The name of the photo's subject, kept letter for letter.")
    ] = None,
    include: Annotated[
        list[str] | None,
        _words_option(
            "A word or phrase that every caption has; 'dog|puppy' is either. Repeatable."
        ),
    ] = None,
    at_least: Annotated[int | None, _words_option("This many --include are enough.")] = None,
    avoid: Annotated[
        list[str] | None, _words_option("A word or phrase that no caption has. Repeatable.")
    ] = None,
    strength: Annotated[float | None, _search_option("From 0, neutral, to 1, the style.")] = None,
    diversity: Annotated[
        float | None, _search_option("The spread of style_seqcvae's latents, 0 to 5.")
    ] = None,
    method: Annotated[Method | None, _search_option("How captions are searched for.")] = None,
    seed: Annotated[int | None, _search_option("Makes the result repeatable.")] = None,
    temperature: Annotated[float | None, _search_option("Samples; higher is more varied.")] = None,
    top_p: Annotated[float | None, _search_option("Samples from this much probability.")] = None,
    beam_width: Annotated[int | None, _search_option("Beams kept.")] = None,
    length_penalty: Annotated[float | None, _search_option("Higher favours longer ones.")] = None,
    max_words: Annotated[int | None, _search_option("The longest caption.")] = None,
    guidance: Annotated[float | None, _search_option("Higher makes a style stronger.")] = None,
    grounding: Annotated[
        Grounding | None,
        _search_option(
            "Which detected attributes a grounded caption must say: any one, a different one in "
            "each caption, or one for each of two objects."
        ),
    ] = None,
    fast: Annotated[
        bool,
        typer.Option(
            "--fast",
            help="Look at a smaller picture. Captions are less accurate.",
            rich_help_panel="Speed",
        ),
    ] = False,
    precision: Annotated[
        Precision | None,
        typer.Option(
            help="The encoder's. Default: int8 on a processor with VNNI, and otherwise float32.",
            rich_help_panel="Speed",
        ),
    ] = None,
    server: Annotated[
        str | None, _server_option("http://HOST:8501 for REST, or grpc://HOST:8500 for gRPC.")
    ] = None,
    timeout: Annotated[float, _server_option("Seconds to wait for each answer.")] = 30,
    recursive: Recursive = False,
    sidecar: Annotated[
        str | None,
        typer.Option(
            metavar=".txt", help="Write the captions beside each photo that has no such file yet."
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace sidecars, and start --output again.")
    ] = False,
) -> None:
    """Caption photos. Exit status: 0 all done, 1 some input failed, 2 wrong usage."""
    options: dict[str, Any] = {
        "style": style or None,
        "n": n,
        "seed": seed,
        "method": method,
        "temperature": temperature,
        "top_p": top_p,
        "beam_width": beam_width,
        "length_penalty": length_penalty,
        "max_words": max_words,
        "guidance": guidance,
        "diversity": diversity,
        "strength": strength,
        "include": include,
        "avoid": avoid,
        "at_least": at_least,
        "grounding": grounding,
        "plain": plain,
    }
    shape = {"prefix": prefix, "suffix": suffix, "hashtags": hashtags, "max_chars": max_chars}
    options |= {name: x for name, x in ({"subject": subject} | shape).items() if x is not None}
    if not (inputs or table):
        raise UsageError("Give photos or folders as INPUT, or a --table that names them.")
    if overwrite and sidecar is None and output is None:
        raise UsageError("--overwrite goes with --sidecar or --output.")
    if output and os.path.realpath(output) in map(os.path.realpath, table or ()):
        raise UsageError("--output must be another file than --table.")
    tasks = list_tasks(inputs or [], recursive, table or ())
    format = choose_format(format_name, tasks, output)
    tasks = [format.admitted(task) for task in tasks]
    sidecars = None if sidecar is None else SidecarWriter(sidecar, tasks, style, overwrite)
    file = OutputFile(output, format, tasks, style, overwrite) if output else None

    loading: dict[str, Any] = {"ban_list": ban_list, "no_default_bans": no_default_bans or None}
    loading |= {"precision": precision, "fast": fast or None}
    if file and not sidecars:  # Every photo needs its sidecar, even one that the file has.
        tasks = file.left
    planned = [x for x in tasks if not x.error and (not sidecars or sidecars.may_need(x))]
    work: Callable[[PhotoTask], Any]
    if server is None:
        generate = _local(model, loading, options)
        work = ReadAhead.in_threads(partial(caption_task, generate, options), planned)
    else:
        options = {name: value for name, value in (options | loading).items() if value is not None}
        generate = _remote(server, model, timeout, options)
        work = ReadAhead.in_batches(generate, options, planned, MAX_ROWS)
    if not format.marks_unfinished:
        work = partial(_warning_of_unfinished, work)
    if sidecars:
        work = partial(sidecars.captions_of, work)
    try:
        with file or CaptionPrinter(format) as results:
            run_each(tasks, work, results.add)
    finally:
        if sidecars:
            sidecars.report()


def _warning_of_unfinished(
    work: Callable[[PhotoTask], list[Caption]], task: PhotoTask
) -> list[Caption]:
    captions = work(task)
    if not all(caption.finished for caption in captions):
        logger.warning("A caption of %r is unfinished. Raise --max-words.", task.file)
    return captions


def _local(model: str, loading: dict[str, Any], options: dict[str, Any]) -> Callable[..., Any]:
    folder = find_preset(model)
    config = PresetConfig.load(folder)
    # Wrong usage fails here, before the slow import.
    config.check_reads_photos()
    Request.of(config, **options)
    import_tensorflow_to_caption()
    from keras_stylecap.api.captioner import Captioner

    generate = Captioner.from_preset(model, **loading).generate
    generate([], **options)  # Or words that can never work would be blamed on each row of a table.
    return generate


def _remote(url: str, model: str, timeout: float, given: dict[str, Any]) -> Callable[..., Any]:
    if fixed := [f"--{name.replace('_', '-')}" for name in given if name not in _SENT_TO_SERVER]:
        raise UsageError(f"--server takes no {', '.join(fixed)}: an export's search is fixed.")
    if url.strip().lower().startswith("grpc"):
        import_tensorflow_to_caption()  # gRPC requests are made of TensorFlow's protos.
    return Client(url, model, timeout=timeout).generate
