"""Small models and inputs that several test files share."""

import base64
import itertools
import runpy
from pathlib import Path

import keras
import numpy as np
import typer
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from keras_stylecap import SentiAttend, StyleSeqCVAE
from keras_stylecap.generation.decoder import Decoder
from keras_stylecap.generation.repetition_penalty import RepetitionPenalty
from keras_stylecap.generation.search import SearchParameters
from keras_stylecap.generation.search_settings import StyleOptions
from keras_stylecap.generation.word_rules import compile_rules
from keras_stylecap.models.concept_reader import FEATURE_DIM
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.vocabulary import END, PAD, START

SCRIPTS = Path(__file__).parents[1] / "scripts"
SMALL = {"hidden_dim": 8, "word_dim": 6, "style_dim": 4, "attention_dim": 5}
OURS = {"region_dim": 7, "output": "tied", "attend_with_word": True, "use_pooled": True}
COPYING = OURS | {"concept_dim": 4}
OUR_CVAE = {
    "region_dim": 7,
    "use_pooled": True,
    "encoder_dim": 4,
    "posterior": "future",
    "deep_output": True,
}
AUTHORS = {"output": "deep", "gate_context": True, "variant": "no_l2"}


def toy_model(vocabulary_size=12, seed=0, feature_dim=9, **settings):
    """Every weight is random and large, so that no term can hide behind a zero."""
    keras.utils.set_random_seed(seed)
    return _randomised(SentiAttend(vocabulary_size, 3, feature_dim, **(SMALL | settings)), seed)


def toy_cvae(vocabulary_size=12, seed=0, **settings):
    keras.utils.set_random_seed(seed)
    sizes = {"hidden_dim": 8, "word_dim": 6, "attention_dim": 5, "latent_dim": 3}
    settings = sizes | {"clusters": (0, 0.5, None)} | settings
    return _randomised(StyleSeqCVAE(vocabulary_size, 3, 9, **settings), seed)


def _randomised(model, seed):
    rng = np.random.default_rng(seed)
    for weight in model.trainable_weights:
        weight.assign(rng.normal(0, 0.6, weight.shape))
    return model


def toy_inputs(photos=2, seed=0):
    rng = np.random.default_rng(seed)
    return {
        "regions": rng.normal(size=(photos, 4, 9)).astype("float32"),
        "pooled": rng.normal(size=(photos, 9)).astype("float32"),
        "style": (np.arange(photos, dtype="int32") + 1) % 3,
    }


def toy_batch():
    tokens = [[START, 5, 9, 4, END], [START, 7, END, PAD, PAD]]
    return toy_inputs() | {"tokens": np.array(tokens, "int32")}


def toy_concepts(names=(((5, 9), (5, 10)), ((7,), ()), ((12, 13), ())), photos=2):
    """Every photo has a slot for each of `names`, the ids of its two forms, and an empty one."""
    rng, slots = np.random.default_rng(1), len(names) + 1
    words = np.full((photos, slots, 2, 3), PAD, "int32")
    for slot, forms in enumerate(names):
        for form, ids in enumerate(forms):
            words[:, slot, form, : len(ids)] = ids
    return {
        "concept_vectors": rng.normal(size=(photos, slots, 9)).astype("float32"),
        "concept_features": rng.random((photos, slots, FEATURE_DIM), "float32"),
        "concept_words": words,
    }


def copying_batch():
    """`toy_batch`, with the first name copied in one caption and the second in the other."""
    copies = np.array([[0, 1, 1, 0, 0], [0, 3, 0, 0, 0]], "int32")
    return toy_batch() | toy_concepts() | {"copies": copies, "forms": copies}


def plain_rules(vocabulary, banned=()):
    return compile_rules(vocabulary, BanList.parse(banned), [StyleWords()] * 3)


class ToySearch:
    """A `Decoder` with the word rules and the repetition penalty, on NumPy's arrays and noise."""

    def __init__(self, model, vocabulary, rules, jit_compile=True, neutral=None):
        self.decoder = Decoder(model, neutral, jit_compile)
        self.rules, self.repetition = rules, RepetitionPenalty.of(vocabulary)

    @property
    def compilations(self):
        return self.decoder.compiled.graph.experimental_get_tracing_count()

    def __call__(self, inputs, settings, n=1, seed=0, extra=(), includes=False, **by_photo):
        """`extra` are more processors, and `by_photo` gives a setting a value for each photo."""
        style, rng = inputs["style"], np.random.default_rng(seed)
        plan = self.decoder.plan(StyleOptions(style=int(style.max()), search=settings), n, includes)
        photos, steps = len(style), plan.max_words + 1

        def numbers(name):
            return np.full(photos, by_photo.get(name, getattr(settings, name)), "float32")

        noise = rng.standard_normal((photos, plan.draws, steps, self.decoder.latent_dim), "float32")
        parameters = SearchParameters(
            style,
            *map(numbers, ("strength", "guidance", "length_penalty", "temperature", "top_p")),
            noise=noise * settings.diversity,
            uniforms=rng.random((photos * plan.rows, steps), "float32"),
            settled=by_photo.get("settled"),
        )
        rules = self.rules._replace(style=style, strength=parameters.strength)
        repetition = self.repetition._replace(cost=numbers("repetition_penalty"))
        found = self.decoder(inputs, [rules, repetition, *extra], parameters, plan)
        return found._make(map(np.asarray, found))


def keeps(words, include, avoid=(), at_least=None):
    """What constraints mean, on strings. Each item of `include` is a collection of phrases."""
    text = f" {' '.join(words)} "
    met = sum(any(f" {phrase} " in text for phrase in choices) for choices in include)
    wanted = len(include) if at_least is None else at_least
    return met >= wanted and not any(f" {phrase} " in text for phrase in avoid)


def log_softmax(x):
    x = x - x.max(axis=-1, keepdims=True)
    return x - np.log(np.exp(x).sum(axis=-1, keepdims=True))


def is_well_formed(words):
    """The rules for "a", "and", "dog", "red" and the banned "ugly", again on strings."""
    pairs = list(itertools.pairwise(words))
    triples = list(zip(words, words[1:], words[2:], strict=False))
    content_pairs = [pair for pair in pairs if not {"a", "and"} & set(pair)]
    return (
        "ugly" not in words
        and words[-1] not in ("a", "and")
        and ("a", "and") not in pairs  # "a" before a vowel.
        and all(x != y for x, y in pairs)
        and all(x != y for x, y in zip(pairs, pairs[2:], strict=False))
        and len(set(content_pairs)) == len(content_pairs)
        and len(set(triples)) == len(triples)
        and not any(x == z and y == "and" for x, y, z in triples)
        and not any(
            t[1:] == ("and", "a") and t[0] == w for t, w in zip(triples, words[3:], strict=False)
        )
    )


def exhaustive(model, vocabulary, photo, max_words, length_penalty):
    """Every well-formed caption of one photo with its score, best first."""
    captions = [
        words
        for length in range(1, max_words + 1)
        for words in itertools.product(vocabulary.words, repeat=length)
        if is_well_formed(words)
    ]
    tokens = np.array([vocabulary.encode(c) + [PAD] * (max_words - len(c)) for c in captions])
    batch = {name: np.repeat(value, len(tokens), axis=0) for name, value in photo.items()}
    if model.latent_dim:  # Its `call` would take the latents from the posterior.
        condition, state = model.begin(batch)
        steps = []
        for last in tokens.T[:-1]:
            logits, state = model.step(condition, last, state)
            steps.append(logits)
        logits = np.stack(steps, axis=1)
    else:
        logits = np.asarray(model(batch | {"tokens": tokens})["logits"])
    picked = np.take_along_axis(log_softmax(logits), tokens[:, 1:, None], axis=2)[..., 0]
    real = tokens[:, 1:] != PAD
    scores = (picked * real).sum(axis=1) / real.sum(axis=1) ** length_penalty
    return dict(sorted(zip(captions, scores, strict=True), key=lambda item: -item[1]))


def bottom_up_row(image_id, features):
    boxes = np.tile([0, 0, 320, 480], (len(features), 1))
    encoded = (base64.b64encode(np.asarray(x, "<f4").tobytes()).decode() for x in (boxes, features))
    return "\t".join([str(image_id), "640", "480", str(len(features)), *encoded])


def script(name, project, config, *arguments):
    (project / "config.yaml").write_text(yaml.safe_dump(config))
    app = typer.Typer()
    app.command()(runpy.run_path(str(SCRIPTS / name))["main"])
    common = ["--config", project / "config.yaml", "--data", project]
    return CliRunner().invoke(app, [str(x) for x in (*common, *arguments)], catch_exceptions=False)


def tags(run, name):
    return set(EventAccumulator(str(run / "logs" / name)).Reload().Tags()["tensors"])
