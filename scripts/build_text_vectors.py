"""Builds the text vectors that ship for the encoder: the concepts' and the safety rules'."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import typer

from keras_stylecap.cli.console import import_tensorflow_quietly, reporting_errors
from keras_stylecap.cli.script_options import ConfigFile, DataFolder
from keras_stylecap.text.ban_list import CHILDREN, PEOPLE
from keras_stylecap.text.concepts import load_concepts
from keras_stylecap.text.styles import NEUTRAL
from keras_stylecap.text.tokens import tokenize

# Of the log of how many captions have a name. It makes the everyday word win a near tie.
FREQUENCY_WEIGHT = 0.8
LEAST_SHARE = 0.3  # Of a photo's neutral captions, that must speak of what a safety rule looks for.
SCENE_PROMPTS = [
    "a photo of a person.",
    "a photo of a child.",
    "a photo of a couple.",
    "a photo of an animal.",
]


def scene_labels(words: list[str], kinds: set[str]) -> list[bool]:
    """Whether a caption has a person, a child, a couple and an animal."""
    text = f" {' '.join(words)} "
    is_animal = "animal" in kinds
    # "A baby elephant" is no child.
    people = (
        set(words)
        - {"face", "faces", "skin", "group", "fan"}
        - ({"baby", "mother"} if is_animal else set())
    )
    is_couple = (
        any(x in text for x in (" bride and groom ", " couple ")) and " couple of " not in text
    )
    return [bool(people & PEOPLE), bool(people & CHILDREN), is_couple, is_animal]


@reporting_errors()
def main(config_file: ConfigFile, data: DataFolder = Path()) -> None:
    """The config's training captions say how common each name is, and teach the safety probes."""
    import_tensorflow_quietly()
    from keras_stylecap.data.concept_examples import find_names
    from keras_stylecap.data.feature_cache import read_entry
    from keras_stylecap.data.readers import read_flickr
    from keras_stylecap.training.config import TrainingConfig
    from keras_stylecap.training.corpus import read_all
    from keras_stylecap.training.linear_probe import fit_probe
    from keras_stylecap.training.photo_source import feature_cache
    from keras_stylecap.vision.concept_matcher import TextVectors
    from keras_stylecap.vision.phrase_encoder import encode_phrases
    from keras_stylecap.vision.shipped_vectors import text_vectors_file

    config, concepts = TrainingConfig.from_yaml(config_file), load_concepts()
    names = {
        form: i for index in (1, 0) for i, x in enumerate(concepts) if (form := x.forms[index])
    }
    records = [r for r in read_all(config.data.train, data) if r.style == NEUTRAL]
    entries = feature_cache(config).fill(record.photo for record in records)
    text = [r for path in sorted((data / "text").glob("*.tsv")) for r in read_flickr(path, Path())]
    photos_with, votes = Counter[int](), defaultdict(list)
    named_in: dict[Path, set[int]] = defaultdict(set)
    for record in (*records, *text):
        words = tokenize(record.text)
        named = {index for *_, index in find_names(words, names)}
        named_in[record.photo] |= named
        if record.photo in entries:
            votes[record.photo].append(scene_labels(words, {concepts[i].kind for i in named}))
    for named in named_in.values():
        photos_with.update(named)

    vectors = encode_phrases(
        config.encoder.pinned(), [*(x.prompt for x in concepts), *SCENE_PROMPTS]
    )
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    pooled = np.array([read_entry(entries[photo]).pooled for photo in votes], "float32")
    labels = np.array([np.mean(own, axis=0) >= LEAST_SHARE for own in votes.values()])
    probe = fit_probe(pooled, labels, vectors[len(concepts) :])
    path = text_vectors_file(config.encoder.name)
    TextVectors(
        concepts=vectors[: len(concepts)],
        concept_bias=FREQUENCY_WEIGHT * np.log([2 + photos_with[i] for i in range(len(concepts))]),
        scene_kernel=probe.kernel,
        scene_bias=probe.bias,
    ).save(path)
    print(f"Wrote {path}")


if __name__ == "__main__":
    typer.run(main)
