"""`stylecap export`."""

import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from keras_stylecap.cli.ban_options import BanListFile, NoDefaultBans
from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.printers import printable
from keras_stylecap.presets.config import PresetConfig, find_preset
from keras_stylecap.serving.protocol import SERVER_IMAGE, SESSION_FILE, XLA_FLAG, check_exportable
from keras_stylecap.vision.precision import ExportPrecision


@reporting_errors()
def export(
    model: Annotated[
        str,
        typer.Option(
            help="senti_attend, style_seqcvae, style_seqcvae_grounded or a preset's directory."
        ),
    ] = "senti_attend",
    out: Annotated[
        Path | None,
        typer.Option(
            file_okay=False, help="The folder of numbered versions. Default: saved_models/<name>."
        ),
    ] = None,
    n: Annotated[int, typer.Option("-n", help="Captions of a photo from `sample`.")] = 5,
    xla: Annotated[
        bool, typer.Option("--xla", help=f"Compile with XLA. The server needs {XLA_FLAG}.")
    ] = False,
    precision: Annotated[
        ExportPrecision,
        typer.Option(help="The encoder's. bfloat16 is faster on a processor made for it."),
    ] = "float32",
    ban_list: BanListFile = None,
    no_default_bans: NoDefaultBans = False,
) -> None:
    """Write the next version of a SavedModel for TF Serving, and print its directory."""
    folder = find_preset(model)
    # Wrong usage fails here, before the slow import.
    check_exportable(PresetConfig.load(folder), n)
    import_tensorflow_quietly()
    from keras_stylecap.api.captioner import Captioner

    out = out or Path("saved_models", _name(folder))
    version = Captioner.from_preset(
        model, ban_list=ban_list, no_default_bans=no_default_bans
    ).export(out, n=n, xla=xla, precision=precision)
    print(printable(str(version)))
    command = _docker_command(version, _name(folder), xla)
    print(
        f"Serve it, on an amd64 processor with AVX, with:\n  {printable(command)}", file=sys.stderr
    )


def _name(preset: Path) -> str:
    """The served name, safe in a URL. A run's `best` folder is named after the run."""
    preset = preset.resolve()
    name = preset.parent.name if preset.name == "best" else preset.name
    return re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") or "model"


def _docker_command(version: Path, name: str, xla: bool) -> str:
    # Ctrl-C reaches the server only through a terminal: the image starts it from a shell script.
    run = ["docker", "run", "--rm", "-it", "--init"]
    ports = ["-p", "127.0.0.1:8500:8500", "-p", "127.0.0.1:8501:8501"]
    model = ["-v", f"{version.parent.resolve()}:/models/{name}:ro", "-e", f"MODEL_NAME={name}"]
    session = f"--tensorflow_session_config_file=/models/{name}/{version.name}/{SESSION_FILE}"
    return shlex.join([*run, *ports, *model, SERVER_IMAGE, session, *[XLA_FLAG] * xla])
