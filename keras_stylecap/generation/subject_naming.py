"""Puts a caller's name in the place of the photo's subject.

The decoder writes best of things that it knows. So it must name a stand-in, a concept of the photo
in the same number as the name, and the name then takes that concept's place. A name that has no
noun, such as a brand, goes before the stand-in: "an H&M dress".

C concepts, A stand-ins, L words of a name, N captions, T places, V words.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_stylecap.core.tensor import Tensor
from keras_stylecap.generation.candidates import Candidates
from keras_stylecap.generation.constraints import STAND_INS, Constraints
from keras_stylecap.generation.sentence_writer import name_starts
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.graph_ops import count, index_in, is_among, split_all
from keras_stylecap.text.claims import PADDING, POSTURES
from keras_stylecap.text.concepts import MAX_NAME_WORDS
from keras_stylecap.text.english import FUNCTION_WORDS, PREPOSITIONS, third_person_verbs
from keras_stylecap.text.sentences import CAPITAL, CASES
from keras_stylecap.text.vocabulary import PAD, PLACEHOLDERS, SUBJECT, Vocabulary
from keras_stylecap.vision.concept_table import ConceptTable
from keras_stylecap.vision.feature_extractor import PhotoFeatures

_INDEFINITE = {"a", "an", "two", "three", "four", "five", "several", "some"}
_DETERMINERS = _INDEFINITE | {"the", "this", "these", "that", "our", "your", "my"}
_QUANTIFIERS = {"every", "no", "each", "any", "all", "another", "one", "more"}
_HAS_DETERMINER = r"(?i:the|an?|my|our|your|his|her|their|this|these) .*|\pL+['\x{2019}]s \pL.*"
# What follows a name's head word: "Mug with Lid", "Mug, Blue", "Mug 300 ml", "Mug XL".
_AFTER_HEAD = r"(?: (?:with|for|in|of|by|from|[-|/\x{2013}\x{2014}]) |, | ?\().*"
_SIZES = r"(?: (?:\S*\pN\S*|x*[sml]|x+l|ml|oz|cm|mm|kg|g|\PL+))+$"
_LOOKS_PLURAL = r".*[^sui']s"
_PROPER = r"(?:(?:(?:Mc|O')?\p{Lu}(?:\p{Ll}+\.?|\.)|and|&|de|van|von)(?:[ -]|$)){1,4}"
_PLACE = r"(?:Mount|Lake|Cape|Port|Fort|Loch) \p{Lu}\p{Ll}+"
_SEVERAL = r".* (?:and|&) .*"

_LIVING, _SETTINGS = ("person", "child", "couple", "animal"), ("place", "event", "picture")
# How the chance of a concept is weighed, and the share of the best weight that a stand-in needs.
_NAMED_ODDS, _LIVING_ODDS, _SETTING_ODDS, _LEAST_SHARE = 300.0, 20.0, 0.2, 0.3
_BYSTANDER_ODDS = 0.01
_LEAST_CHANCE = 0.002  # A concept that the name has is taken to have this much.
_SURELY, _SURE_OF_NOUN = 0.5, 0.1
_SHOWN = 0.02  # With this chance, a concept counts wherever in the name it stands.
_LOST_STYLE_COST, _LOST_WORD_COST, _AWKWARD_COST, _WRONG_NUMBER_COST = 2.0, 0.3, 1.0, 4.0
_MOST_BETWEEN = 2  # Other words than known modifiers, between a determiner and its noun.


class Subject(NamedTuple):
    name: Tensor  # Empty if the stand-in stays.
    modifier: Tensor  # The placeholder that goes before it, or PAD.
    stand_ins: Tensor  # [A, L], none if there is neither
    best: Tensor  # Twice the concept of the best stand-in, plus 1 for its plural
    is_proper: Tensor  # It takes no article: "Rex", "my dog"
    has_determiner: Tensor  # Nor an adjective: "my dog"


class _Reading(NamedTuple):
    """What a name seems to be, beside a photo."""

    is_proper: Tensor
    is_noun: Tensor  # It can stand by itself, as a brand or a place cannot.
    is_plural: Tensor
    weights: Tensor  # [C], of each concept as its stand-in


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
        self._is_person = tf.constant([x.kind in _LIVING[:3] for x in concepts])
        # After a name, a noun makes a compound ("the Mochi dog"), and "with" mostly pads.
        nouns = {x.forms[0][-1] for x in concepts} - POSTURES
        self._reads_badly_next = tf.constant(vocabulary.mask({*nouns, "with", "of"}))
        singular = {"is", "was", "has", "does", *third_person_verbs(vocabulary.words)}
        verbs = ({"are", "were", "have", "do"}, singular)
        self._disagrees = tf.constant([vocabulary.mask(x).tolist() for x in verbs])  # By number.
        self._subject, self._the = vocabulary.encode([SUBJECT, "the"])[1:-1]
        modifiers = {*table.probe.modifiers, *PADDING, "young", "old", "and"} - {"with"}
        self._is_modifier = tf.constant(vocabulary.mask(modifiers))
        self._is_determiner = tf.constant(vocabulary.mask(_DETERMINERS))
        self._is_indefinite = tf.constant(vocabulary.mask(_INDEFINITE))
        self._is_link = tf.constant(vocabulary.mask(FUNCTION_WORDS | _QUANTIFIERS))
        self._may_lead = tf.constant(vocabulary.mask({*PREPOSITIONS, "of"}))

    def plan(
        self, given: Constraints, names: Tensor, photo: PhotoFeatures, is_open: Tensor
    ) -> tuple[Constraints, Subject]:
        """The constraints with a stand-in in the place of the subject, and of names to include.

        Args:
            names: The text of each placeholder.
            is_open: [V], false for the words that no stand-in may have.
        """
        # Only a name that is an item by itself, and must be said, can be put in afterwards.
        index = index_in(tf.constant(PLACEHOLDERS), given.include)
        lone = index[(index > 0) & (given.at_least == tf.size(index))]
        first = tf.pad(lone, [[0, 1]])[0]
        name = tf.where(names[0] == "", names[first], names[0])
        reading = self._read(name, photo)
        is_noun = reading.is_noun & ~_matches(name, r"\p{Ll}\S*")
        is_promoted = tf.cast((names[0] == "") & (first > 0) & is_noun, tf.int32)
        name = tf.where((names[0] != "") | (is_promoted > 0), name, "")
        placed = lone[: 1 + is_promoted]
        modifier = tf.reduce_sum(self._subject + placed[is_promoted:])

        numbers = tf.stack([~reading.is_plural, reading.is_plural]) | (name == "")
        is_word = tf.gather(is_open, self._words) | (self._words == PAD)
        fits = numbers & (self._words[..., 0] != PAD) & tf.reduce_all(is_word, 2)
        weights = self._read(name, photo).weights  # A name that stays a modifier has no say.
        weights = tf.reshape(tf.where(fits, weights[:, None], -1), [-1])
        weights, best = tf.math.top_k(weights, STAND_INS)
        forms = tf.reshape(self._words, [-1, MAX_NAME_WORDS])
        forms = tf.gather(forms, best[weights >= _LEAST_SHARE * weights[0]])
        own = tf.one_hot([0], MAX_NAME_WORDS, self._subject, PAD)[: tf.cast(name != "", tf.int32)]
        forms = tf.concat([own, forms], 0)[
            : tf.where((name != "") | (modifier != PAD), 1 + STAND_INS, 0)
        ]

        words = tf.where(forms == PAD, "", tf.gather(self.lookup.tokens, forms))
        phrases = tf.strings.strip(tf.strings.reduce_join(words, 1, separator=" "))
        left = given._replace(
            include=given.include[~is_among(placed, index)],
            at_least=given.at_least - tf.size(placed),
        )
        has_determiner = _matches(name, _HAS_DETERMINER)
        is_proper = (reading.is_proper | has_determiner) & (name != "")
        item = tf.strings.reduce_join(phrases, separator="|")
        return left.requiring(item[None]), Subject(
            name, modifier, forms, best[0], is_proper, has_determiner
        )

    def _read(self, name: Tensor, photo: PhotoFeatures) -> _Reading:
        assert photo.scene
        phrase = tf.strings.regex_replace(tf.strings.lower(name, "utf-8"), _AFTER_HEAD, "")
        phrase = tf.strings.regex_replace(phrase, _SIZES, "")
        head = tf.strings.regex_replace(phrase, r".*[^\pL'-]", "")
        words = split_all(tf.strings.regex_replace(phrase, r"[^\pL'-]", " "), " ")
        chances = self.matcher.with_narrower(photo.concepts[None])[0]
        is_head = tf.reduce_any(self._heads == head, 1)
        is_named = is_head | (tf.reduce_any(is_among(words, self._heads), 1) & (chances > _SHOWN))

        has_living = tf.maximum(photo.scene.person, photo.scene.animal) > _SURELY
        # "Daisy" is a dog's name, and "Linen Dress" is no woman's.
        is_thing = is_head & (tf.size(words) > 1) & ~self._is_living & ~self._is_setting
        least = tf.where(has_living & (tf.size(words) == 1), _SURE_OF_NOUN, _LEAST_CHANCE)
        has_noun = tf.reduce_any(is_thing | (is_named & (chances > least)))
        is_proper = _matches(name, _PROPER) & ~has_noun
        is_proper &= has_living | self._is_setting[tf.argmax(photo.concepts)]
        is_proper |= _matches(name, _PLACE)
        is_plural = _matches(head, _LOOKS_PLURAL) & ~tf.reduce_any(self._heads[:, 0] == head)
        is_plural |= tf.reduce_any(self._heads[:, 1] == head)
        is_plural = tf.where(is_proper, _matches(name, _SEVERAL), is_plural)

        least = tf.where(is_head & self._is_one_word, _LEAST_CHANCE, 0.0)
        weights = tf.where(is_named & has_noun, _NAMED_ODDS * (chances + least), chances)
        weights *= tf.where(self._is_living & is_proper & has_living, _LIVING_ODDS, 1.0)
        # A product's name is not that of the person who holds it.
        is_thing = ~is_proper & ~_matches(name, _HAS_DETERMINER) & ~is_named
        weights *= tf.where(self._is_person & is_thing, _BYSTANDER_ODDS, 1.0)
        weights *= tf.where(self._is_setting, _SETTING_ODDS, 1.0)
        return _Reading(is_proper, has_noun | (is_proper & has_living), is_plural, weights)

    def put_in(self, pool: Candidates, subject: Subject, keeps: Tensor) -> Candidates:
        """The captions whose first stand-in can take the name and the modifier, with that done.

        A stand-in's own modifiers go with it, but for those that `keeps` [V] has.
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

        is_kept = is_in(keeps) & ~is_in(self._is_link) & ~is_in(self._is_determiner)
        is_modifier = is_in(self._is_modifier) | is_kept
        is_link = (is_in(self._is_link) | is_in(self._is_determiner)) & ~is_modifier
        # The noun phrase opens after the last link, which may be its determiner.
        link = last_before(is_link)
        is_between, is_lead = (places > link) & (places < start), places == link
        has_determiner = tf.reduce_any(is_lead & is_in(self._is_determiner), 1)
        others = count(is_between & ~is_modifier, 1)
        is_bare = (link[:, 0] < 0) | tf.reduce_any(is_lead & is_in(self._may_lead), 1)
        is_loose = has_determiner & ~pool.retrieved & (others <= _MOST_BETWEEN)
        fits = ((has_determiner | is_bare) & (others == 0)) | is_loose

        replaces = subject.name != ""
        is_lead &= has_determiner[:, None] & replaces
        goes = is_between & (~is_kept | subject.has_determiner) & replaces
        cost = tf.where(tf.reduce_any(goes & is_kept, 1), _LOST_STYLE_COST, 0.0)
        cost += tf.where(replaces, _LOST_WORD_COST * tf.cast(others, tf.float32), 0.0)
        is_next = places == last + 1
        disagrees = tf.reduce_any(is_next & is_in(self._disagrees[subject.best % 2]), 1)
        cost += tf.where(replaces & disagrees, _WRONG_NUMBER_COST, 0.0)
        reads_badly = tf.reduce_any(is_next & is_in(self._reads_badly_next), 1)
        cost += tf.where(replaces & reads_badly & ~pool.retrieved, _AWKWARD_COST, 0.0)
        goes |= (is_lead & subject.is_proper) | ((places >= start) & (places < last) & replaces)
        tokens = tf.where(is_lead & is_in(self._is_indefinite), self._the, tokens)
        tokens = tf.where(goes, PAD, tf.where((places == last) & replaces, self._subject, tokens))
        # The first word may lose its place, and with it its capital.
        forms = pool.forms - tf.cast((places == 0) & (pool.forms % CASES == CAPITAL), tf.int32)

        tokens = tf.concat([tokens, tf.zeros_like(start) + subject.modifier], 1)
        forms = tf.concat([forms, tf.minimum(forms[:, :1], 0)], 1)
        order = tf.concat([2 * places + tf.zeros_like(start), 2 * start - 1], 1)
        order = tf.argsort(tf.where(tokens == PAD, tf.int32.max, order), 1, stable=True)
        tokens, forms = (tf.gather(x, order, batch_dims=1) for x in (tokens, forms))
        fits = (fits | ~replaces) & (last >= start)[:, 0] & (tokens[:, -1] == PAD)
        put = pool._replace(tokens=tokens[:, :-1], forms=forms[:, :-1], scores=pool.scores - cost)
        return put.only(fits)


def _matches(text: Tensor, pattern: str) -> Tensor:
    return tf.strings.regex_full_match(text, pattern)
