"""The accuracy and the style of a model's first caption."""

from keras_stylecap.evaluation.metrics import style as style_metrics
from keras_stylecap.evaluation.metrics.accuracy import accuracy
from keras_stylecap.text.styles import NEUTRAL
from reports.evaluation_run import EvaluationRun
from reports.markdown import table

POLARITIES = ("positive", "negative")


def accuracy_table(runs: dict[str, EvaluationRun]) -> str:
    keys = ("bleu_1", "bleu_4", "rouge_l", "cider")
    rows = [
        [name, f"{len(run.references):,}", *map(run.scores(NEUTRAL).get, keys)]
        for name, run in runs.items()
    ]
    return table(["Neutral captions", "Photos", "BLEU-1", "BLEU-4", "ROUGE-L", "CIDEr"], rows)


def sentiment_table(run: EvaluationRun, unenforced: EvaluationRun) -> str:
    neutral = run.scores(NEUTRAL)["cider"]
    columns = []
    for style, opposite in (POLARITIES, POLARITIES[::-1]):
        captions = run.captions(style)
        own, other = run.styles[style].markers, run.styles[opposite].markers
        plain = [style_metrics.without_adjectives(caption, own) for caption in captions]
        cider = accuracy(plain, run.references)["cider"]
        commonest = style_metrics.adjective_counts(captions, own).most_common(5)
        columns.append(
            {
                "Own adjective and none of the other, %": style_metrics.styled_share(
                    captions, own, other
                ),
                "The same with `enforce_style: false`, %": style_metrics.styled_share(
                    unenforced.captions(style), own, other
                ),
                "VADER agrees, %": style_metrics.vader_agreement(captions, style == "positive"),
                "CIDEr with the adjectives taken out": cider,
                "The same, % of neutral": 100 * cider / neutral,
                "Adjective entropy, bits": f"{style_metrics.adjective_entropy(captions, own):.2f}",
                "Commonest adjectives": ", ".join(f"{word} {n}" for word, n in commonest),
            }
        )
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return table(["Flickr8k test", "Positive", "Negative"], rows)


def people_table(run: EvaluationRun) -> str:
    said = {s: style_metrics.said_of_people(run.captions(s)).most_common() for s in run.styles}
    rows = [[s, ", ".join(f"{w} {n}" for w, n in words) or "none"] for s, words in said.items()]
    return table(["Style", "Negative words said of a person"], rows)
