from types import SimpleNamespace

import pytest

from reports.diversity_tables import measure
from reports.markdown import rewrite, table


def test_a_marked_table_is_rewritten_and_its_namesake_is_not(tmp_path):
    page, other = tmp_path / "page.md", "<!-- b a -->\nold\n<!-- /b a -->\n"
    page.write_text(f"<!-- a -->\nold\n<!-- /a -->\n{other}")
    rewrite(page, "a", table(["x"], [[1.26], ["\\1"]]))
    new = "| x |\n| --- |\n| 1.3 |\n| \\1 |"
    assert page.read_text() == f"<!-- a -->\n{new}\n<!-- /a -->\n{other}"


def test_captions_are_ranked_by_their_scores_and_never_by_the_references():
    right, wrong = tuple("red dogs run fast".split()), tuple("owls fly by night".split())
    pools = [[(right, -2), (wrong, -1), (right, -2)], [(tuple("two cats sit up".split()), -1)]]
    trial = SimpleNamespace(
        candidates=lambda *_: pools, references=[["red dogs run fast"], ["two cats sit up"]]
    )
    point = measure(trial, None, 0)
    assert point.distinct == point.distinct_drawn == pytest.approx(100 * 1.5 / 20)
    assert point.first_cider == pytest.approx(500)
    assert point.mean_cider == pytest.approx(750)
    assert point.oracle_cider == pytest.approx(1000)
