"""`stylecap caption`."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

import typer

from keras_stylecap.cli import printers
from keras_stylecap.cli.ban_options import BanListFile, NoDefaultBans
from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.each_photo import Recursive, listed, print_each
from keras_stylecap.cli.sidecar_writer import with_sidecar, without_sidecars
from keras_stylecap.core.errors import UsageError
from keras_stylecap.data.folders import Sidecars
from keras_stylecap.generation.search_settings import MAX_CAPTIONS, Grounding, Method
from keras_stylecap.presets.config import PresetConfig, find_preset
from keras_stylecap.presets.request import Request
from keras_stylecap.serving.client import Client

PRINTERS = {"text": printers.print_text, "jsonl": printers.print_jsonl, "coco": printers.print_coco}
_SENT_TO_SERVER = ("style", "n", "seed", "include", "avoid", "plain")


def _search_option(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Search (the preset has the defaults)")


def _words_option(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Words on demand")


def _server_option(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Caption on TF Serving")


@reporting_errors()
def caption(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Photos and folders.")],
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
    output: Annotated[
        Literal["text", "jsonl", "coco"], typer.Option("--format", help="How results are printed.")
    ] = "text",
    plain: Annotated[
        bool, typer.Option("--plain", help="Lower case, without punctuation.")
    ] = False,
    ban_list: BanListFile = None,
    no_default_bans: NoDefaultBans = False,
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
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace sidecars.")] = False,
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
    if overwrite and sidecar is None:
        raise UsageError("--overwrite goes with --sidecar.")
    sidecars = None if sidecar is None else Sidecars(sidecar)
    bans = {"ban_list": ban_list, "no_default_bans": no_default_bans or None}
    if server is None:
        generate = _local(model, bans, options)
    else:
        generate = _remote(server, model, timeout, options | bans)
    photos = listed(inputs, recursive)
    if sidecars:
        photos = photos if overwrite else without_sidecars(photos, sidecars)
        generate = partial(with_sidecar, generate, sidecars)
    print_each(photos, generate, PRINTERS[output])


def _local(model: str, bans: dict[str, Any], options: dict[str, Any]) -> Callable[[str], Any]:
    folder = find_preset(model)
    config = PresetConfig.load(folder)
    # Wrong usage fails here, before the slow import.
    config.check_reads_photos()
    Request.of(config, **options)
    import_tensorflow_quietly()
    from keras_stylecap.api.captioner import Captioner

    return partial(Captioner.from_preset(model, **bans).generate, **options)


def _remote(url: str, model: str, timeout: float, options: dict[str, Any]) -> Callable[[str], Any]:
    given = {name: value for name, value in options.items() if value is not None}
    if fixed := [f"--{name.replace('_', '-')}" for name in given if name not in _SENT_TO_SERVER]:
        raise UsageError(f"--server takes no {', '.join(fixed)}: an export's search is fixed.")
    if url.strip().lower().startswith("grpc"):
        import_tensorflow_quietly()  # gRPC requests are made of TensorFlow's protos.
    return partial(Client(url, model, timeout=timeout).generate, **given)
