"""Measures a preset on held-out data."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import ConfigFile, DataFolder
from keras_stylecap.files import read_text, write_whole


@reporting_errors()
def main(
    config_file: ConfigFile,
    data: DataFolder = Path(),
    model: Annotated[str, typer.Option(help="A preset's name or directory.")] = "senti_attend",
    baseline: Annotated[
        str | None, typer.Option(help="The same recipe under the random rule, for grounding.")
    ] = None,
    update: Annotated[
        list[Path] | None, typer.Option(help="A page whose <!-- marked --> tables are rewritten.")
    ] = None,
) -> None:
    """Prints the tables of docs/results.md for a model with the five styles."""
    import_tensorflow_quietly()
    from keras_stylecap.data.source import Source
    from keras_stylecap.preset import Preset
    from keras_stylecap.preset_config import find_preset
    from keras_stylecap.training import report
    from keras_stylecap.training.config import MachineSettings

    def trial(name: str, source: Source, **search: bool) -> report.Trial:
        preset = Preset.load(find_preset(name))
        config = preset.config.changed(search=preset.config.search.changed(**search))
        cache = MachineSettings().feature_cache.expanduser()
        return report.Trial(replace(preset, config=config), source, data, cache)

    held_out = report.HeldOut.from_yaml(config_file)
    test, coco = trial(model, held_out.flickr8k_test), trial(model, held_out.coco_val)
    unenforced = trial(model, held_out.flickr8k_test, enforce_style=False)
    written = {source.style: trial(model, source) for source in held_out.flickrstyle_dev}
    tables = {
        "accuracy": report.accuracy_table({"Flickr8k test": test, "COCO val": coco}),
        "sentiment": report.sentiment_table(test, unenforced),
        "people": report.people_table(test),
        "written": report.written_styles_table(written),
    }
    if baseline:
        tables["grounding"] = report.grounding_table(test, trial(baseline, held_out.flickr8k_test))
    print(*tables.values(), sep="\n\n")
    for page in update or []:
        text = read_text(page)
        for name, table in tables.items():
            start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
            text = re.sub(f"{start}.*?{end}", f"{start}\n{table}\n{end}", text, flags=re.DOTALL)
        write_whole(page, text.encode())


if __name__ == "__main__":
    typer.run(main)
