"""Teaches a style from sentences that have no photos."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import keras

from keras_stylecap.data.batches import CaptionBatches, NoPhotos
from keras_stylecap.data.concept_examples import ConceptExamples
from keras_stylecap.generation.search_settings import MAX_WORDS
from keras_stylecap.presets.preset import Preset
from keras_stylecap.text.tokens import tokenize
from keras_stylecap.training.finetuning.new_voice import with_new_voice
from keras_stylecap.training.finetuning.sentence_examples import SentenceExamples
from keras_stylecap.training.finetuning.voice_training import (
    BATCH_SIZE,
    fit_voice,
    with_style_settings,
)

logger = logging.getLogger(__name__)

LEARNING_RATE = 2e-3
EXAMPLES_PER_EPOCH = 720
_SEARCH = {
    "sees_photo": False,
    "evidence_weight": 1,
    "word_noise": 1.5,
    "length_penalty": 1,
    "repetition_penalty": 0,
}


def teach_sentences(
    base: Preset, sentences: Sequence[str], style: str, epochs: int, seed: int
) -> Preset:
    """No sentence is held out: a model that half knows them writes nonsense between them."""
    keras.utils.set_random_seed(seed)
    tokens = [tokenize(text) for text in sentences]
    used = {word for words in tokens for word in words}
    preset = with_new_voice(base, sorted(used), [style])
    config, table, model = preset.config, preset.concept_table, preset.voices[-1]
    assert table
    retell = SentenceExamples(table, sentences, seed)
    if not retell.mostly_have_subjects:
        logger.warning(
            "%d of the %d sentences name no thing that the model knows, so its captions may "
            'not name the subject. Write "this mug", and not "this one".',
            retell.subjects.count(None),
            len(sentences),
        )
    vocabulary = base.vocabulary.extended(config.taught_words)
    make = ConceptExamples(table, vocabulary, MAX_WORDS, 0, seed)
    examples = list(retell(make, config.style_index(style), epochs * EXAMPLES_PER_EPOCH))
    photos = NoPhotos(model.feature_dim, config.model.get("num_attributes") or 0)
    # Each epoch draws its share of the retellings afresh.
    shares = dict.fromkeys(CaptionBatches.groups(examples), EXAMPLES_PER_EPOCH / len(examples))
    batches = CaptionBatches(examples, photos, BATCH_SIZE, shares, seed, table)
    rate = keras.optimizers.schedules.CosineDecay(LEARNING_RATE, epochs * batches.steps_per_epoch)
    fit_voice(preset, batches, None, epochs, rate)

    # A sentence's colours and its subject were true of another thing. The rest is its manner.
    own = sorted(used.difference(table.probe.modifiers, retell.subject_words))
    voices = [*config.voices[:-1], config.voices[-1].changed(own_words=own)]
    preset = replace(preset, config=config.changed(voices=voices))
    return with_style_settings(preset, {style: tokens}, **_SEARCH)
