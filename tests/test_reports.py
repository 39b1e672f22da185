import shutil
from types import SimpleNamespace

import pytest

from keras_stylecap import Captioner
from keras_stylecap.data.source import Source
from keras_stylecap.presets.config import find_preset
from reports.diversity_tables import measure
from reports.evaluation_run import EvaluationRun
from reports.markdown import rewrite, table


def test_a_marked_table_is_rewritten_and_its_namesake_is_not(tmp_path):
    page, other = tmp_path / "page.md", "<!-- b a -->\nold\n<!-- /b a -->\n"
    page.write_text(f"<!-- a -->\nold\n<!-- /a -->\n{other}")
    rewrite(page, "a", table(["x"], [[1.26], ["\\1"]]))
    new = "| x |\n| --- |\n| 1.3 |\n| \\1 |"
    assert page.read_text() == f"<!-- a -->\n{new}\n<!-- /a -->\n{other}"


def test_captions_keep_their_order_and_are_never_ranked_by_the_references():
    right, wrong, other = "red dogs run fast", "owls fly by night", "two cats sit up"
    run = SimpleNamespace(
        written=lambda *_, **__: [[wrong, right], [other]],
        references=[[right], [other]],
    )
    point = measure(run, None)
    assert point.distinct == pytest.approx(100 * 1.5 / 20)
    assert point.first_cider == pytest.approx(500)
    assert point.mean_cider == pytest.approx(750)
    assert point.oracle_cider == pytest.approx(1000)


def test_a_report_scores_the_apis_caption_and_resumes(temple, tmp_path, monkeypatch, one_encoder):
    monkeypatch.setattr("keras_stylecap.training.validation.DEFAULT_ROOT", tmp_path / "cache")
    (tmp_path / "captions.txt").write_text(f"{temple.name}\ta tower by a lake\n")
    source = Source(format="flickr8k", captions="captions.txt", photos=temple.parent)
    run = EvaluationRun(find_preset("senti_attend"), source, tmp_path, tmp_path / "kept")
    [expected] = Captioner.from_preset("senti_attend").generate(temple, "positive")
    assert run.captions("positive") == [expected.text]
    shutil.rmtree(tmp_path / "cache")
    assert run.captions("positive") == [expected.text]
