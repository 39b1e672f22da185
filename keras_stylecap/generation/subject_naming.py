"""Puts a caller's name in the place of the photo's subject.

The decoder writes best of things that it knows. So it must name a stand-in, a concept of the photo
in the same number as the name, and the name then takes that concept's place.

C concepts, A stand-ins, L words of a name, N captions, T places, V words.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.candidates import Candidates
from keras_stylecap.generation.constraints import STAND_INS
from keras_stylecap.generation.safety_rules import shown
from keras_stylecap.generation.sentence_writer import name_starts
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.graph_ops import count, is_among, split_all
from keras_stylecap.text.claims import PADDING
from keras_stylecap.text.english import FUNCTION_WORDS, PREPOSITIONS
from keras_stylecap.text.vocabulary import PAD, SUBJECT, Vocabulary
from keras_stylecap.vision.concept_table import ConceptTable
from keras_stylecap.vision.feature_extractor import PhotoFeatures

_INDEFINITE = {"a", "an", "two", "three", "four", "five", "several", "some"}
_DETERMINERS = _INDEFINITE | {"the", "this", "these", "that", "our", "your", "my"}
_HAS_DETERMINER = r"(?i:the|an?|my|our|your|his|her|their|this|these) .*|\pL+['\x{2019}]s \pL.*"
# What follows a name's head word: "Mug with Lid", "Mug, Blue", "Mug 300 ml", "Mug XL".
_AFTER_HEAD = r"(?: (?:with|for|in|of|by|from|[-|/\x{2013}\x{2014}]) |, | ?\().*"
_SIZES = r"(?: (?:\S*\pN\S*|x*[sml]|x+l|ml|oz|cm|mm|kg|g|\PL+))+$"
_LOOKS_PLURAL = r".*[^sui']s"
_PROPER = r"\p{Lu}[\pL.'-]*(?: (?:and|&|\p{Lu}[\pL.'-]*)){0,3}"
_SEVERAL = r".* (?:and|&) .*"

_LIVING, _SETTINGS = ("person", "child", "couple", "animal"), ("place", "event", "picture")
# How the chance of a concept is weighed, and the share of the best weight that a stand-in needs.
_NAMED_ODDS, _LIVING_ODDS, _SETTING_ODDS, _LEAST_SHARE = 300.0, 20.0, 0.2, 0.3
_LEAST_CHANCE = 0.002  # A concept that the name has is taken to have this much.
_LOST_STYLE_COST = 2.0
_MOST_BETWEEN = 2  # Other words than modifiers, between a determiner and a product's name.


class Subject(NamedTuple):
    stand_ins: Tensor  # [A, L], the placeholder first
    is_proper: Tensor  # It takes no article: "Rex", "my dog"
    has_determiner: Tensor  # Nor an adjective: "my dog"


class SubjectNaming:
    def __init__(self, table: ConceptTable, vocabulary: Vocabulary, lookup: TokenLookup) -> None:
        self.matcher, self.lookup, concepts = table.matcher, lookup, table.matcher.concepts
        words = np.array(table.words[: len(concepts)])
        is_plural = np.array([x.number == "plural" for x in concepts])
        words[is_plural] = words[is_plural, ::-1]
        self._words = tf.constant(words)  # [C, 2, L]: the singular, and the plural.
        last = np.take_along_axis(words, np.count_nonzero(words, -1, keepdims=True) - 1, -1)
        self._heads = tf.gather(lookup.tokens, last[..., 0])
        self._is_one_word = tf.constant(~words[..., 1].any(axis=1))
        self._is_living = tf.constant([x.kind in _LIVING for x in concepts])
        self._is_setting = tf.constant([x.kind in _SETTINGS for x in concepts])
        self._subject, self._the = vocabulary.encode([SUBJECT, "the"])[1:-1]
        modifiers = {*table.probe.modifiers, *PADDING, "young", "old", "and"} - {"with"}
        (
            self._is_modifier,
            self._is_determiner,
            self._is_indefinite,
            self._is_link,
            self._may_lead,
        ) = (
            tf.constant(vocabulary.mask(x))
            for x in (modifiers, _DETERMINERS, _INDEFINITE, FUNCTION_WORDS, {*PREPOSITIONS, "of"})
        )

    def read(self, name: Tensor, photo: PhotoFeatures, is_open: Tensor) -> Subject:
        """`is_open` [V] is false for the words that no stand-in may have."""
        assert photo.scene
        lower = tf.strings.lower(name, "utf-8")
        phrase = tf.strings.regex_replace(
            tf.strings.regex_replace(lower, _AFTER_HEAD, ""), _SIZES, ""
        )
        head = tf.strings.regex_replace(phrase, r".*[^\pL'-]", "")
        words = split_all(tf.strings.regex_replace(phrase, r"[^\pL'-]", " "), " ")
        chances = photo.concepts + self.matcher.of_narrower(photo.concepts[None])[0]
        is_head = tf.reduce_any(self._heads == head, 1) & (head != "")
        is_named = is_head | (tf.reduce_any(is_among(words, self._heads), 1) & (chances > 0.02))

        found = shown(photo.scene)
        has_living = found.person | found.animal
        # "Daisy" is a dog's name, and "Linen Dress" is no woman's.
        is_thing = is_head & (tf.size(words) > 1) & ~self._is_living & ~self._is_setting
        is_common = tf.reduce_any(is_thing | (is_named & (chances > _LEAST_CHANCE)))
        is_proper = tf.strings.regex_full_match(name, _PROPER) & ~is_common
        is_proper &= has_living | self._is_setting[tf.argmax(photo.concepts)]
        is_plural = tf.strings.regex_full_match(head, _LOOKS_PLURAL)
        is_plural &= ~tf.reduce_any(self._heads[:, 0] == head)
        is_plural |= tf.reduce_any(self._heads[:, 1] == head) & (head != "")
        is_plural = tf.where(is_proper, tf.strings.regex_full_match(name, _SEVERAL), is_plural)

        is_named &= ~is_proper
        least = tf.where(is_head & self._is_one_word, _LEAST_CHANCE, 0.0)
        weights = tf.where(is_named, _NAMED_ODDS * (chances + least), chances)
        weights *= tf.where(self._is_living & is_proper & has_living, _LIVING_ODDS, 1.0)
        weights *= tf.where(self._is_setting, _SETTING_ODDS, 1.0)
        forms = self._words[:, tf.cast(is_plural, tf.int32)]
        fits = (forms[:, 0] != PAD) & tf.reduce_all(tf.gather(is_open, forms) | (forms == PAD), 1)
        weights, best = tf.math.top_k(tf.where(fits, weights, -1), STAND_INS)
        forms = tf.gather(forms, best[weights >= _LEAST_SHARE * weights[0]])
        placeholder = [[self._subject, *[PAD] * (forms.shape[1] - 1)]]
        has_determiner = tf.strings.regex_full_match(name, _HAS_DETERMINER)
        return Subject(
            tf.concat([placeholder, forms], 0), is_proper | has_determiner, has_determiner
        )

    def item(self, subject: Subject) -> Tensor:
        """What a caption must include."""
        words = tf.where(
            subject.stand_ins == PAD, "", tf.gather(self.lookup.tokens, subject.stand_ins)
        )
        phrases = tf.strings.strip(tf.strings.reduce_join(words, 1, separator=" "))
        return tf.strings.reduce_join(phrases, separator="|")

    def put_in(self, pool: Candidates, subject: Subject, keeps: Tensor) -> Candidates:
        """The captions whose first stand-in can give way to the placeholder, with that done.

        Its modifiers go, since a name may have its own, but for those that `keeps` [V] has.
        """
        tokens, places = pool.tokens, tf.range(pool.tokens.shape[1])
        starts = name_starts(tokens, subject.stand_ins[:, None])
        lengths = tf.reduce_max(tf.where(starts, count(subject.stand_ins != PAD, 1), 0), 2)
        start = tf.argmax(tf.cast(lengths > 0, tf.int32), 1, tf.int32)[:, None]
        last = start + tf.gather(lengths, start, batch_dims=1) - 1

        def is_in(words: Tensor) -> Tensor:
            return tf.gather(words, tokens)

        def last_before(flags: Tensor) -> Tensor:
            return tf.reduce_max(tf.where(flags & (places < start), places, -1), 1, keepdims=True)

        is_kept = is_in(keeps) & ~is_in(self._is_link)
        is_modifier = is_in(self._is_modifier) | is_kept
        is_link = (is_in(self._is_link) | is_in(self._is_determiner)) & ~is_modifier
        # The noun phrase opens after the last link, which may be its determiner.
        link = last_before(is_link)
        is_between, is_lead = (places > link) & (places < start), places == link
        has_determiner = tf.reduce_any(is_lead & is_in(self._is_determiner), 1)
        others = count(is_between & ~is_modifier, 1)
        is_bare = (link[:, 0] < 0) | tf.reduce_any(is_lead & is_in(self._may_lead), 1)
        is_loose = has_determiner & ~pool.retrieved & ~subject.is_proper & (others <= _MOST_BETWEEN)
        fits = (last >= start)[:, 0] & (((has_determiner | is_bare) & (others == 0)) | is_loose)
        # "A dog and cat" has two subjects, and only colours are joined as modifiers are.
        fits &= ~tf.reduce_any(is_between & is_in(self._is_link), 1) | (others == 0)

        is_lead &= has_determiner[:, None]
        goes = is_between & is_modifier & (~is_kept | subject.has_determiner)
        cost = tf.where(tf.reduce_any(goes & is_kept, 1), _LOST_STYLE_COST, 0.0)
        goes |= (is_lead & subject.is_proper) | ((places >= start) & (places < last))
        tokens = tf.where(is_lead & is_in(self._is_indefinite), self._the, tokens)
        tokens = tf.where(goes, PAD, tf.where(places == last, self._subject, tokens))
        order = tf.argsort(tf.cast(goes, tf.int32), 1, stable=True)
        tokens, forms = (tf.gather(x, order, batch_dims=1) for x in (tokens, pool.forms))
        return pool._replace(tokens=tokens, forms=forms, scores=pool.scores - cost).only(fits)
