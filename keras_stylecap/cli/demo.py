"""`stylecap demo`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.core.errors import StylecapError
from keras_stylecap.presets.config import PresetConfig, find_preset


@reporting_errors()
def demo(
    model: Annotated[str, typer.Option(help="A preset's name or directory.")] = "senti_attend",
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 7860.")
    ] = None,
) -> None:
    """Try a model on a web page, which only this machine can open."""
    PresetConfig.load(find_preset(model)).check_reads_photos()
    if not find_spec("gradio"):
        raise StylecapError("The page needs Gradio. In the repository, run: pip install '.[demo]'")
    import_tensorflow_quietly()
    from keras_stylecap.api.captioner import Captioner
    from keras_stylecap.cli.web_page import serve

    serve(Captioner.from_preset(model), port)
