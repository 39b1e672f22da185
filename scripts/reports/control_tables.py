"""What `strength`, `include` and `avoid` do to captions."""

import random
from collections import Counter
from statistics import fmean
from typing import Any

import nltk

from keras_stylecap.core.errors import UsageError
from keras_stylecap.evaluation.metrics.accuracy import accuracy
from keras_stylecap.generation.constraints import Constraints
from keras_stylecap.presets.request import Request
from keras_stylecap.text.nltk_data import needing
from keras_stylecap.text.styles import NEUTRAL
from keras_stylecap.text.tokens import tokenize
from reports.evaluation_run import EvaluationRun
from reports.markdown import table

STRENGTHS = (0.25, 0.5, 0.75, 1.0)
STRENGTH_PHOTOS = 100
RANDOM_CASES = 1000
NOUN_PHOTOS = 300


def strength_table(run: EvaluationRun) -> str:
    """The share of captions that have one of the style's markers. Strength 0 is neutral."""
    rows = []
    for style, words in run.styles.items():
        if words.markers:
            columns = [run.captions(NEUTRAL, STRENGTH_PHOTOS)]
            columns += [run.captions(style, STRENGTH_PHOTOS, strength=x) for x in STRENGTHS]
            markers = set(words.markers)
            shares = (
                fmean(not markers.isdisjoint(tokenize(x)) for x in texts) for texts in columns
            )
            rows.append([style, *(round(100 * share) for share in shares)])
    return table(["Styled captions, %, at strength", "0", *(f"{x:g}" for x in STRENGTHS)], rows)


def constraints_table(run: EvaluationRun) -> str:
    cases = [RANDOM_CASES, run.config.model_dump_json()]  # They use every style's settings.
    counts = Counter(run.remembered(NEUTRAL, cases, lambda: _random_cases(run)))
    references = run.references[:NOUN_PHOTOS]
    free = run.captions(NEUTRAL)[:NOUN_PHOTOS]
    forced = run.remembered(NEUTRAL, ["noun", NOUN_PHOTOS], lambda: _with_a_noun(run))
    rows: list[list[object]] = [
        ["Random cases searched", f"{RANDOM_CASES:,}"],
        ["The caption keeps the constraints", f"{counts['kept']:,}"],
        ["It breaks them", counts["broken"]],
        ["No caption is found", counts["none"]],
        ["Further cases refused as impossible", counts["refused"]],
        ["CIDEr, free", accuracy(free, references)["cider"]],
        ["CIDEr, with a noun from the references", accuracy(forced, references)["cider"]],
    ]
    return table(["Flickr8k test", run.validator.preset.model.title], rows)


def _random_cases(run: EvaluationRun) -> list[str]:
    rng = random.Random(0)
    outcomes: list[str] = []
    words = run.validator.preset.vocabulary.words

    def phrase(references: list[str]) -> str:
        """Any word at all, or a run of up to three from a reference."""
        if rng.random() < 0.4:
            return rng.choice(words)
        sentence = tokenize(rng.choice(references))
        start = rng.randrange(len(sentence))
        return " ".join(sentence[start : start + rng.randint(1, 3)])

    while len(outcomes) - outcomes.count("refused") < RANDOM_CASES:
        photo = rng.randrange(len(run.photos))
        own, style = run.references[photo], rng.choice(list(run.styles))
        sets = (
            [phrase(own) for _ in range(rng.choice([1, 1, 3]))] for _ in range(rng.randint(1, 3))
        )
        include = sorted({tuple(sorted(set(choices))) for choices in sets})
        avoid = [phrase(own) for _ in range(rng.randint(0, 2))]
        at_least = rng.randint(1, len(include))
        try:
            text = _caption(run, photo, style, include=include, avoid=avoid, at_least=at_least)
        except UsageError:
            outcomes.append("refused")
            continue
        # Checked on the text, and not by the code under test.
        spaced = f" {' '.join(tokenize(text))} "
        met = sum(any(f" {choice} " in spaced for choice in choices) for choices in include)
        is_kept = met >= at_least and not any(f" {x} " in spaced for x in avoid)
        outcomes.append("none" if not text else "kept" if is_kept else "broken")
    return outcomes


def _with_a_noun(run: EvaluationRun) -> list[str]:
    """Each photo's caption with a random noun of its references that the model may say."""
    rng, captions = random.Random(0), []
    for photo, references in enumerate(run.references[:NOUN_PHOTOS]):
        with needing("averaged_perceptron_tagger_eng"):
            tagged = nltk.pos_tag_sents(map(tokenize, references))
        nouns = [word for sentence in tagged for word, tag in sentence if tag in ("NN", "NNS")]
        caption = ""
        for noun in rng.sample(nouns, len(nouns)):
            try:
                caption = _caption(run, photo, NEUTRAL, include=noun)
                break
            except UsageError:
                continue
        captions.append(caption)
    return captions


def _caption(run: EvaluationRun, photo: int, style: str, **asked: Any) -> str:
    validator, request = run.validator, Request.of(run.config, style, **asked)
    pipeline, options = validator.pipeline, validator.options(style)
    constraints = Constraints.of([*request.include], request.avoid, request.at_least)
    if error := pipeline.error(constraints, options).numpy():
        raise UsageError(error.decode())
    found = pipeline(validator.features(run.photos[photo]), options, constraints=constraints)
    return "".join(pipeline.texts(found))
