"""The page of `stylecap demo`. Whatever a user typed is shown in text boxes, never as markup."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import gradio as gr

from keras_stylecap.api.captioner import Captioner
from keras_stylecap.cli.web_answers import Answers, Upload, Visit
from keras_stylecap.core.errors import StylecapError, UsageError
from keras_stylecap.data.folders import SUFFIXES
from keras_stylecap.vision.drawing import scaled
from keras_stylecap.vision.photos import load_photo

MOST_CAPTIONS, PREVIEW = 10, 640
BUTTONS: list[Any] = ["download", "fullscreen"]  # Leaves out Gradio's "share" button.
LARGEST_UPLOAD = "200mb"
_COLUMNS = ["Photo", "Style", "Caption", "Confidence"]

Updates = dict[Any, Any]


class Page:
    """Its handlers take each input's value by its component, and give updates likewise."""

    def __init__(self, captioner: Captioner) -> None:
        self.answers, self.styles = Answers(captioner), captioner.styles
        # Uploads are deleted after an hour.
        self.blocks = gr.Blocks(title="stylecap", analytics_enabled=False, delete_cache=(600, 3600))
        with self.blocks:
            self._lay_out()
            self._connect()

    def _lay_out(self) -> None:
        gr.Markdown("# stylecap\nCaptions of your photos, in each of the model's styles.")
        self.visit = gr.State(Visit())
        with gr.Row():
            with gr.Column():
                # Files, and not Gradio's images, so that our loader reads them.
                self.files = gr.File(
                    label="Photos", file_count="multiple", file_types=sorted(SUFFIXES), height=140
                )
                self.subject = gr.Textbox(label="Subject", placeholder="A name, such as Rex")
                with gr.Row():
                    self.include = gr.Textbox(label="Words to include", placeholder="ball, park")
                    self.avoid = gr.Textbox(label="Words to avoid")
                with gr.Row():
                    self.n = gr.Slider(1, MOST_CAPTIONS, 1, step=1, label="Captions in each style")
                    self.strength = gr.Slider(0, 1, 1, step=0.05, label="Strength of the style")
                with gr.Row():
                    self.again = gr.Button("Caption", variant="primary")
                    self.more = gr.Button("More samples")
            with gr.Column():
                self.which = gr.Dropdown([], label="Photo shown", interactive=True, visible=False)
                self.preview = gr.Image(
                    label="As the model reads it", interactive=False, height=420, buttons=BUTTONS
                )
        self.problem = gr.Textbox(label="Problem", interactive=False, visible=False)
        with gr.Row():
            self.boxes = {
                x: gr.Textbox(label=x, lines=3, interactive=False, min_width=180, buttons=["copy"])
                for x in self.styles
            }
        with gr.Row(equal_height=True):
            self.style = gr.Radio(
                self.styles, value=self.styles[0], label="Style to explain", scale=4
            )
            self.explain = gr.Button("Show where each word looked")
        self.picture = gr.Image(
            label="Where each word looked", interactive=False, format="png", buttons=BUTTONS
        )
        self.table = gr.Dataframe(headers=_COLUMNS, interactive=False, visible=False, wrap=True)
        self.download = gr.DownloadButton("Download as CSV", visible=False)

    def _connect(self) -> None:
        asked = {self.subject, self.include, self.avoid, self.n, self.strength, self.style}
        shown = {self.preview, self.problem, self.picture, self.table, self.download, self.which}
        every: Any = {
            "inputs": {self.visit, self.files, self.which, *asked},
            "outputs": {*shown, *self.boxes.values()},
            "trigger_mode": "multiple",  # Or a photo that came during work would be passed over.
        }
        work = every | {"concurrency_id": "model", "show_progress_on": [*self.boxes.values()]}
        typed = (box.submit for box in (self.subject, self.include, self.avoid))
        afresh = [self.files.change, self.again.click, self.strength.release, *typed]
        gr.on(afresh, self._start, **every).then(self._caption, **work)
        self.more.click(partial(self._about_upload, True), **work)
        self.explain.click(partial(self._about_upload, False), **work)
        self.which.input(self._shown, **every)

    def _start(self, given: Updates) -> Updates:
        """Runs at once, and so ends any work on the earlier photos."""
        visit: Visit = given[self.visit]
        visit.start(given[self.files])
        choices = [(upload.name, index) for index, upload in enumerate(visit.uploads)]
        index = given[self.which] if given[self.which] in range(len(choices)) else 0
        which = gr.update(
            choices=choices, value=index if choices else None, visible=len(choices) > 1
        )
        return self._shown(given | {self.which: index}) | {self.which: which}

    def _caption(self, given: Updates) -> Iterator[Updates]:
        visit: Visit = given[self.visit]
        try:
            if visit.uploads:
                for _ in self.answers.captions(visit, int(given[self.n]), self._options(given)):
                    yield self._shown(given)
        except StylecapError as error:
            yield self._problem(str(error))

    def _about_upload(self, more: bool, given: Updates) -> Updates:
        """More samples of the photo that is shown, or else its explanation."""
        turn, options, picture = given[self.visit].turn, self._options(given), None
        try:
            if not (upload := self._upload(given)):
                raise UsageError("Upload a photo first.")
            if more:
                self.answers.more(upload, int(given[self.n]), options)
            else:
                picture = self.answers.explained(upload, given[self.style], options["strength"])
        except StylecapError as error:
            return self._problem(str(error))
        is_current = given[self.visit].turn == turn
        return self._shown(given) | {self.picture: picture if is_current else None}

    def _shown(self, given: Updates) -> Updates:
        visit, upload, preview = given[self.visit], self._upload(given) or Upload(""), None
        with suppress(StylecapError, OSError):  # Captioning reports it.
            preview = scaled(load_photo(upload.photo()), PREVIEW)
        updates: Updates = {self.preview: preview, self.picture: None}
        for style, box in self.boxes.items():
            own = [caption for caption in upload.captions if caption.style == style]
            sure = own and own[0].confidence is not None
            info = f"Confidence in the subject: {own[0].confidence:.0%}" if sure else ""
            updates[box] = gr.update(value="\n".join(x.sentence for x in own), info=info)
        rows = [
            [task.file, x.style, x.sentence, x.to_dict()["confidence"]]
            for task, captions, _ in visit.results()
            for x in captions
        ]
        updates[self.table] = gr.update(value=rows, visible=len(visit.uploads) > 1)
        updates[self.download] = gr.update(
            value=visit.as_csv() if rows else None, visible=bool(rows)
        )
        problems = dict.fromkeys(x.problem for x in visit.uploads if x.problem)
        return updates | self._problem("\n".join(problems))

    def _problem(self, message: str) -> Updates:
        return {self.problem: gr.update(value=message, visible=bool(message))}

    def _upload(self, given: Updates) -> Upload | None:
        uploads, index = given[self.visit].uploads, given[self.which] or 0
        return uploads[index] if index < len(uploads) else None

    def _options(self, given: Updates) -> dict[str, Any]:
        include, avoid = (
            [item for item in (given[box] or "").split(",") if item.strip()]
            for box in (self.include, self.avoid)
        )
        subject, strength = (given[self.subject] or "").strip(), given[self.strength]
        return {"include": include, "avoid": avoid, "subject": subject, "strength": strength}


def serve(captioner: Captioner, port: int | None) -> None:
    """Sets every network option, so that no `GRADIO_*` variable can open the page to others."""
    Page(captioner).blocks.launch(
        server_name="127.0.0.1",
        server_port=port,
        share=False,
        mcp_server=False,
        ssr_mode=False,
        max_file_size=LARGEST_UPLOAD,
        footer_links=[],
        run_history=False,
        # Gradio's default fonts come from Google.
        theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
    )
