"""docs/shop.md, as it is written."""

import csv
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from keras_stylecap import Captioner
from keras_stylecap.cli.main import app

RECIPE = (Path(__file__).parents[1] / "docs/shop.md").read_text(encoding="utf-8")


def block(language):
    [text] = re.findall(rf"```{language}\n(.*?)```", RECIPE, re.DOTALL)
    return text


@pytest.mark.slow
def test_photos_names_and_a_voice_go_in_and_a_spreadsheet_comes_out(
    temple, data, tmp_path, monkeypatch, one_encoder
):
    monkeypatch.chdir(tmp_path)
    Path("products.csv").write_text(block("csv"), encoding="utf-8")
    Path("lines.txt").write_text(block("text"), encoding="utf-8")
    Path("photos").mkdir()
    products = list(csv.DictReader(block("csv").splitlines()))
    photos = [temple.with_name("flower.jpg"), data / "photos/000000001584.jpg"]
    for photo, product in zip(photos, products, strict=True):
        shutil.copy(photo, product["image"])
    for line in block("sh").replace("\\\n", "").splitlines():
        _, *words = shlex.split(line, comments=True)
        result = CliRunner().invoke(app, words + ["--epochs", "4"] * (words[0] == "finetune"))
        assert result.exit_code == 0, result.output

    rows = list(csv.DictReader(Path("captions.csv").read_text("utf-8-sig").splitlines()))
    for row, product in zip(rows, products, strict=True):
        assert (row["sku"], row["style"]) == (product["sku"], "shop")
        assert product["subject"] in row["caption"]
        assert re.search(r"(?i)\b(our|we|you|your)\b", row["caption"])
        assert len(row["caption"]) <= 125
    old, new = Captioner.from_preset(), Captioner.from_preset("my_model")
    for photo in photos:
        before, after = ([y.sentence for y in x.generate(photo, old.styles)] for x in (old, new))
        assert after == before
    sentences = [x.sentence for x in new.generate(photos[1], "shop", n=10)]
    assert all("bus" in x.lower() for x in sentences[:3])
    assert any(x.endswith("!") for x in sentences)
