"""`evaluate` and its command, from files."""

import json
import os

import pytest
from PIL import Image
from typer.testing import CliRunner

from keras_stylecap import DataError, UsageError, evaluate
from keras_stylecap.cli.main import app
from keras_stylecap.data.readers import read_senticap
from keras_stylecap.evaluation.metrics import java_scorers
from keras_stylecap.evaluation.metrics.accuracy import (
    accuracy,
    cider,
    oracle,
    rouge_l,
    scores_of_each,
)
from reports.java_pipeline import java_accuracy, one_held_out

TRUTH = {1: "red dogs run fast", 2: "two cats sit up"}
RESULTS = {1: "Red dogs\r\nrun fast.", 2: "two cats sit still"}
CIDER = 1000 * (1 + (3 / 4 + 2 / 3 + 1 / 2 + 0) / 4) / 2


def name(photo, prefix=""):
    return f"{prefix}{photo:012}.jpg"


def coco(truth=TRUTH):
    return {
        "images": [{"id": photo, "file_name": name(photo)} for photo in truth],
        "annotations": [{"image_id": photo, "caption": text} for photo, text in truth.items()],
    }


def sentences(photo, split="test", **sentence):
    file = name(photo, "COCO_val2014_")
    sentence = {"raw": TRUTH.get(photo)} | sentence
    return {"filename": file, "imgid": 0, "cocoid": photo, "split": split, "sentences": [sentence]}


def rows(results=RESULTS, **more):
    return [{"image_id": photo, "caption": text, **more} for photo, text in results.items()]


@pytest.fixture
def save(tmp_path):
    def save(content):
        path = tmp_path / str(len(list(tmp_path.iterdir())))
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")
        return path

    return save


def command(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize(
    "references",
    [
        coco(),
        "\n".join(f"{name(photo)}#0\t{text}" for photo, text in TRUTH.items()),
        {"images": [sentences(1), sentences(2)]},
        {"images": [sentences(1, sentiment=0), sentences(2, sentiment=0)]},
        coco() | {"images": [{"id": photo} for photo in TRUTH]},
        {"annotations": coco()["annotations"]},
        "image,caption\n" + "\n".join(f"{name(photo)},{text}" for photo, text in TRUTH.items()),
        "\n".join(json.dumps({"image": name(i), "captions": [x]}) for i, x in TRUTH.items()),
    ],
    ids=["coco", "flickr", "karpathy", "senticap", "no names", "no images", "csv", "jsonl"],
)
def test_every_format_of_results_meets_every_format_of_references(save, references):
    lines = (
        {"file": f"C:\\trip\\{name(i)}", "captions": [{"text": x}]} for i, x in RESULTS.items()
    )
    as_text = rows({str(photo): text for photo, text in reversed(RESULTS.items())})
    as_csv = "file,caption\n" + "\n".join(f'{name(i)},"{x}"' for i, x in RESULTS.items())
    as_lines = "\n".join(map(json.dumps, rows()))
    for results in (
        rows(),
        as_text,
        "\n\n".join(map(json.dumps, lines)),
        as_csv.replace("\r", ""),
        as_lines,
    ):
        scores = evaluate(save(results), save(references))
        assert (scores["cider"], scores["bleu_1"]) == pytest.approx((CIDER, 87.5))
        assert scores["problems"] == scores["failed"] == {}


def test_nothing_is_dropped_in_silence(save, caplog):
    results = rows({1: RESULTS[1], 2: " .", 9: "a stray"})
    scores = evaluate(save(results), save(coco(TRUTH | {3: "an owl", 4: ""})))
    problems = {"no_result": [3], "unknown_id": [9], "empty_caption": [2], "empty_reference": [4]}
    assert scores["problems"] == problems
    assert (scores["photos"], scores["rouge_l"]) == (2, 50)
    for warning in ("no result", "references lack", "empty caption", "so few (2)"):
        assert warning in caplog.text
    failed = [{"file": name(1), "captions": [{"text": "a"}]}, {"file": name(2), "error": "cut off"}]
    scores = evaluate(save("\n".join(map(json.dumps, failed))), save(coco()))
    assert scores["problems"] == {"no_result": [2]}


def test_a_file_wins_over_a_renumbered_id_and_an_id_alone_gets_a_warning(save, caplog):
    references = save(coco(TRUTH | {3: "an owl"}))
    for first in (0, 1):
        results = [
            {"image_id": number, "caption": TRUTH[photo], "file": name(photo)}
            for number, photo in enumerate((2, 1), first + 1)
        ]
        scores = evaluate(save(results), references)
        assert scores["rouge_l"] == 100
        assert scores["problems"]["id_of_other_file"]
    scores = evaluate(save(rows({0: TRUTH[1], 1: TRUTH[2], 2: "an owl"})), references)
    assert scores["problems"]["renumbered"] == [1, 2]
    assert "look renumbered" in caplog.text


def test_folders_tell_apart_photos_of_one_name(save):
    references = save("image,caption\na/1.jpg,a dog\nb\\1.jpg,two cats")
    results = save("file,caption\nall/b/1.jpg,two cats\nall/a/1.jpg,a dog")
    scores = evaluate(results, references)
    assert (scores["photos"], scores["rouge_l"]) == (2, 100)


def test_a_name_that_is_not_utf8_spoils_no_other_result(save):
    lines = [{"file": x, "captions": [{"text": TRUTH[1]}]} for x in (name(1), "caf\udce9.png")]
    listed = rows({1: TRUTH[1]}) + rows({"caf\udce9.png": "a"}, file="caf\udce9.png")
    for results in ("\n".join(map(json.dumps, lines)), listed):
        scores = evaluate(save(results), save(coco({1: TRUTH[1]})))
        assert (scores["rouge_l"], scores["problems"]) == (100, {"unknown_id": ["caf\udce9.png"]})


def test_several_files_of_references_are_used_together(save):
    first = save(coco({1: "an owl"}))
    second = save("\n".join(f"{name(photo)}\t{text}" for photo, text in TRUTH.items()))
    result = command(
        save(rows(TRUTH)), "--references", first, "--references", second, "--format=json"
    )
    scores = json.loads(result.stdout)
    assert (scores["photos"], scores["rouge_l"], scores["problems"]) == (2, 100, {})
    assert evaluate(save(rows({1: "an owl"})), [first, second])["rouge_l"] == 100
    other = coco({1: "a bat"}) | {"images": [{"id": 1, "file_name": "bat.jpg"}]}
    with pytest.raises(DataError, match=r"The id 1 is 'bat.jpg'"):
        evaluate(save(rows()), [first, save(other)])


def test_one_photo_with_many_captions_adds_only_its_own_work():
    references = [[f"a dog w{i} runs", f"w{i} and w{i % 3}"] for i in range(4)]
    captions = [[f"a w{i} runs" for i in range(9)], ["a dog"], ["w2 and", "a dog w2"], ["w0"]]
    scored = []
    oracle(lambda *given: scored.extend(given[0]) or rouge_l(*given), captions, references)
    assert len(scored) == 13
    for rank, score in enumerate(scores_of_each(cider, captions, references)["cider"][0]):
        alone = cider([captions[0][rank], "", "", ""], references)["cider"].each[0]
        assert score == pytest.approx(alone)


def test_styles_are_scored_apart_and_a_photo_listed_twice_keeps_both(save):
    images = [sentences(1, sentiment=1), sentences(2, sentiment=1)]
    images += [
        sentences(1, sentiment=0, raw="a sad dog"),
        sentences(3, "val", sentiment=0, raw="x"),
    ]
    references = save({"images": images})
    results = rows(style="Positive") + rows({1: "a sad dog"}, style="negative") + rows(style="wry")
    scores = evaluate(save(results), references, split="test")
    assert scores["styles"]["positive"]["bleu_1"] == pytest.approx(87.5)
    assert scores["styles"]["negative"]["bleu_1"] == pytest.approx(100)
    assert scores["bleu_1"] == pytest.approx(93.75)
    assert scores["problems"] == {"unscored_style": ["wry"]}
    assert set(evaluate(save(rows()), references)["styles"]) == {"positive", "negative"}
    assert evaluate(save(rows()), references, style="positive")["cider"] == pytest.approx(CIDER)


def test_several_captions_and_references_never_choose_among_them(
    save, tmp_path, toy_encoder, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    training = {3: "owls fly", 4: "bats hang"}
    for photo in (*TRUTH, *training):
        Image.new("RGB", (8, 8), (60 * photo, 0, 0)).save(tmp_path / name(photo))
    results = save(rows({i: ["no", TRUTH[i], "no", "no", "no", "owls fly"] for i in TRUTH}))
    options = {"training": save(coco(TRUTH | training)), "photos": tmp_path}
    scores = evaluate(results, save(coco()), **options)
    assert (scores["n"], scores["cider"], scores["oracle_cider"]) == pytest.approx((6, 0, 1000))
    assert (scores["distinct"], scores["novel"]) == pytest.approx((50, 100 * 5 / 6))
    assert (scores["div_1"], scores["top5_div_1"]) == pytest.approx((7 / 10, 5 / 8))
    assert (scores["consensus_cider"], scores["consensus_top5_div_1"]) == pytest.approx((0, 7 / 9))
    assert "oracle_cider" not in evaluate(results, save(coco()), n=1)
    (tmp_path / name(4)).unlink()
    scores = evaluate(results, save(coco()), **options)
    assert name(4) in scores["failed"]["consensus"]
    assert scores["oracle_cider"] == pytest.approx(1000)


def test_bad_files_and_options_name_their_cause(save):
    results, references = save(rows()), save(coco())
    twins = [{"file": f"{folder}/{name(1)}", "captions": [{"text": "a"}]} for folder in "ab"]
    for bad, cause in [
        ("[]", "no captions"),
        ([{"id": 1, "caption": "a"}], "0.image_id"),
        (coco(), "one JSON object"),
        (rows({7: "a"}), "first is of 7"),
        ("\n".join(map(json.dumps, twins)), "Both 'a/"),
    ]:
        with pytest.raises(DataError, match=cause):
            evaluate(save(bad), references)
    with pytest.raises(DataError, match="not a COCO"):
        evaluate(results, save({"images": 1}))
    for options, cause in [({"metrics": "bert"}, "meteor"), ({"split": "test"}, "no splits")]:
        with pytest.raises(UsageError, match=cause):
            evaluate(results, references, **options)


def test_a_metric_that_fails_costs_no_other(save, monkeypatch):
    monkeypatch.setenv("PATH", "")
    files = [save(rows()), "--references", save(coco())]
    result = command(*files, "--metric", "METEOR", "--metric", "spice", "--format", "json")
    scores = json.loads(result.stdout)
    assert (result.exit_code, scores["cider"]) == (1, pytest.approx(CIDER))
    assert all("needs Java" in scores["failed"][metric] for metric in ("meteor", "spice"))
    result = command(*files)
    assert (result.exit_code, result.stdout.splitlines()[-1].split()) == (0, ["cider", "739.6"])


@pytest.mark.slow
def test_meteor_in_a_german_locale_and_within_its_time_limit(save, java, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    results = save(rows({1: ["fast dogs", "Red dogs\nrun ||| fast"], 2: ["", TRUTH[2]]}))
    scores = evaluate(results, save(coco()), metrics="meteor")
    # Two of two words match two of the references' seven content words and one function word,
    # which weigh 0.75 and 0.25, in two chunks. Alpha is 0.85 and gamma 0.6.
    recall = 2 * 0.75 / (6 * 0.75 + 2 * 0.25)
    assert scores["meteor"] == pytest.approx(100 * (1 - 0.6) * recall / (0.85 + 0.15 * recall))
    assert scores["oracle_meteor"] == pytest.approx(100)
    scores = evaluate(results, save(coco()), metrics="meteor", timeout=0.01)
    assert "over 0.01 seconds" in scores["failed"]["meteor"]


def test_spices_output_stays_out_of_the_scores(save, java, monkeypatch, capfd):
    class Spice:
        """The real one needs a download from Stanford."""

        def compute_score(self, truth, results):
            os.write(1, b"SPICE evaluation took 1 s")
            each = [{"All": {"f": float(truth[key] == results[key])}} for key in truth]
            return sum(x["All"]["f"] for x in each) / len(each), each

    monkeypatch.setattr(java_scorers, "Spice", Spice)
    assert evaluate(save(rows()), save(coco()), metrics="spice")["spice"] == 50
    assert capfd.readouterr().out == ""

    def fails(*arguments):
        raise java_scorers.subprocess.CalledProcessError(1, "java")

    monkeypatch.setattr(Spice, "compute_score", fails)
    with pytest.raises(DataError, match="Java 8 to 14"):
        java_scorers.spice(["a dog"], [["a dog"]])


@pytest.mark.slow
def test_senticap_test_against_the_java_pipeline(data, java, nltk_data, save):
    file = data / "senticap/senticap_dataset.json"
    records, results = read_senticap(file, data, "test"), []
    for style in ("positive", "negative"):
        sample = one_held_out(records, style)
        assert accuracy(*sample) == pytest.approx(java_accuracy(*sample), abs=0.3)
        results += rows({r.image_id: r.text for r in records if r.style == style}, style=style)
    scores = evaluate(save(results), file, split="test", metrics="style")
    assert [own["photos"] for own in scores["styles"].values()] == [673, 503]
    assert (scores["bleu_4"], scores["sp"], scores["problems"]) == (pytest.approx(100), 1, {})
    assert scores["sen"] > 70
    assert scores["c_anp"] == scores["anp"]
