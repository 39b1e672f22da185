"""The page of `stylecap demo`. Whatever a user typed is shown in text boxes, never as markup."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gradio as gr
from PIL import Image

from keras_stylecap.api.captioner import Captioner
from keras_stylecap.core.errors import StylecapError, UsageError
from keras_stylecap.data.folders import SUFFIXES
from keras_stylecap.vision.drawing import scaled
from keras_stylecap.vision.photos import load_photo

MOST_CAPTIONS, MOST_PASSED, PREVIEW = 10, 30, 640
BUTTONS: list[Any] = ["download", "fullscreen"]  # Leaves out Gradio's "share" button.
LARGEST_UPLOAD = "200mb"


class Answers:
    """What the page shows. Each method's last value is a message, empty if all went well."""

    def __init__(self, captioner: Captioner) -> None:
        self.captioner = captioner

    def preview(self, file: str | None) -> Image.Image | None:
        try:
            return scaled(_photo(file), PREVIEW)
        except StylecapError:  # `captions` reports the same error.
            return None

    def captions(self, file: str | None, n: float, *asked: Any) -> list[str]:
        """One caption for each style. If one style fails, the others still get theirs."""
        styles, options, problems = self.captioner.styles, _options(*asked), dict[str, None]()
        # Words to include rule out sampling, so later seeds show the beam's next best captions.
        passed = min(options["seed"] * int(n), MOST_PASSED) if options["include"] else 0

        def written(styles: Sequence[str]) -> list[str]:
            try:
                found = self.captioner.generate(_photo(file), styles, n=passed + int(n), **options)
            except StylecapError as error:
                if isinstance(error, UsageError) and len(styles) > 1:
                    return [text for style in styles for text in written([style])]
                problems[str(error)] = None
                found = []
            texts = ([x.sentence for x in found if x.style == style] for style in styles)
            return ["\n".join(own[-int(n) :]) for own in texts]

        return [*written(styles), "\n".join(problems)]

    def explained(
        self, file: str | None, style: str, *asked: Any
    ) -> tuple[Image.Image | None, str]:
        try:
            return self.captioner.explain(_photo(file), style, **_options(*asked)).picture(), ""
        except StylecapError as error:
            return None, str(error)


def page(captioner: Captioner) -> gr.Blocks:
    answers, styles = Answers(captioner), captioner.styles
    # Uploads are deleted after an hour.
    with gr.Blocks(title="stylecap", analytics_enabled=False, delete_cache=(600, 3600)) as blocks:
        gr.Markdown("# stylecap\nCaptions of your photo, in each of the model's styles.")
        with gr.Row():
            with gr.Column():
                # A file, and not Gradio's image, so that our loader reads it.
                file = gr.File(label="Photo", file_types=sorted(SUFFIXES), height=140)
                n = gr.Slider(1, MOST_CAPTIONS, 1, step=1, label="Captions in each style")
                include = gr.Textbox(label="Words to include", placeholder="frisbee, red collar")
                avoid, seed = gr.Textbox(label="Words to avoid"), gr.State(0)
                with gr.Row():
                    again = gr.Button("Caption", variant="primary")
                    more = gr.Button("More samples")
            preview = gr.Image(
                label="As the model reads it", interactive=False, height=420, buttons=BUTTONS
            )
        problem = gr.Textbox(label="Problem", interactive=False, visible=False)
        with gr.Row():
            boxes = [gr.Textbox(label=x, lines=3, interactive=False, min_width=180) for x in styles]
        with gr.Row(equal_height=True):
            style = gr.Radio(styles, value=styles[0], label="Style to explain", scale=4)
            explain = gr.Button("Show where each word looked")
        picture = gr.Image(
            label="Where each word looked", interactive=False, format="png", buttons=BUTTONS
        )

        def show(answer: Callable[..., Any], inputs: list[Any], outputs: list[Any]) -> Any:
            def with_problem(*values: Any) -> list[Any]:
                *shown, message = answer(*values)
                return [*shown, gr.update(value=message, visible=bool(message))]

            arguments = {"inputs": inputs, "outputs": [*outputs, problem]}
            return {"fn": with_problem, "concurrency_id": "model", **arguments}

        asked = [include, avoid, seed]
        captions = show(answers.captions, [file, n, *asked], boxes)
        file.change(lambda x: (answers.preview(x), None), file, [preview, picture])
        afresh = [file.upload, again.click, include.submit, avoid.submit]
        gr.on(afresh, lambda: 0, None, seed).then(**captions)
        more.click(lambda last: last + 1, seed, seed).then(**captions)
        explain.click(**show(answers.explained, [file, style, *asked], [picture]))
    return blocks


def serve(captioner: Captioner, port: int | None) -> None:
    """Sets every network option, so that no `GRADIO_*` variable can open the page to others."""
    page(captioner).launch(
        server_name="127.0.0.1",
        server_port=port,
        share=False,
        mcp_server=False,
        ssr_mode=False,
        max_file_size=LARGEST_UPLOAD,
        footer_links=[],
        # Gradio's default fonts come from Google.
        theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
    )


def _photo(file: str | None) -> Image.Image:
    if not file:
        raise UsageError("Upload a photo first.")
    return load_photo(Path(file).read_bytes(), Path(file).name)


def _options(include: str, avoid: str, seed: int) -> dict[str, Any]:
    """Seed 0 is the preset's own search, and the others sample where the words allow it."""
    options: dict[str, Any] = {"seed": seed}
    for name, typed in (("include", include), ("avoid", avoid)):
        options[name] = [item for item in (typed or "").split(",") if item.strip()]
    if seed and not options["include"]:
        options["method"] = "sample"
    return options
