"""Every score of one style's captions."""

import logging
from collections.abc import Callable, Collection, Mapping
from functools import partial
from statistics import fmean
from typing import Any

from keras_stylecap.core.errors import StylecapError
from keras_stylecap.evaluation.matching import Matched
from keras_stylecap.evaluation.metrics import diversity, judges, pairs
from keras_stylecap.evaluation.metrics.accuracy import Score, Scorer, TextsByPhoto, accuracy, oracle
from keras_stylecap.evaluation.training_set import TrainingSet
from keras_stylecap.text.tokens import tokenize

logger = logging.getLogger(__name__)

TOP = 5


class Scorecard:
    """Each metric runs by itself, and one that fails leaves its cause in `failed`."""

    def __init__(self, matched: Matched, failed: dict[str, str]) -> None:
        self.matched, self.failed = matched, failed
        self.captions, self.references = matched.captions, matched.references
        self.firsts = [texts[0] for texts in self.captions]
        self.most = max(map(len, self.captions))
        self.scores: dict[str, Any] = {"photos": len(self.firsts), "n": self.most}
        self._of_first_captions: dict[Scorer, dict[str, Score]] = {}

    def add_accuracy(self, scorers: Mapping[str, Scorer]) -> None:
        for name, scorer in scorers.items():
            self._add(name, partial(self._of_firsts, scorer))
        for name, scorer in scorers.items() if self.most > 1 else ():
            self._add(name, partial(self._of_best, scorer), "oracle_")

    def add_diversity(self, training: TrainingSet | None) -> None:
        if training:
            self._add(
                "novel", lambda: {"novel": diversity.novel_share(self.captions, training.texts)}
            )
        if self.most == 1:
            return
        self._add("diversity", partial(_diversity, self.captions))
        if training and training.folders:
            self._add("consensus", partial(self._after_consensus, training), "consensus_")
        if self.most > TOP:
            self._add("diversity", partial(_diversity, [x[:TOP] for x in self.captions]), "top5_")

    def add_style(self, listed: Mapping[str, Collection[pairs.Pair]], style: str) -> None:
        finder = pairs.Pairs(listed, style)
        if style in listed:
            self._add(
                "style", partial(pairs.sentiment_scores, finder, self.captions, self.references)
            )
        self._add("style", partial(pairs.adjective_scores, finder, self.firsts, self.references))
        self._add(
            "spice_n", lambda: {"spice_n": pairs.noun_match(finder, self.firsts, self.references)}
        )

    def add_judges(self) -> None:
        self._add("judges", partial(judges.judged_shares, self.firsts), "judged_")

    def _of_firsts(self, scorer: Scorer) -> dict[str, float]:
        scores = self._of_first_captions[scorer] = scorer(self.firsts, self.references)
        return {name: x.corpus for name, x in scores.items()}

    def _of_best(self, scorer: Scorer) -> dict[str, float]:
        return oracle(scorer, self.captions, self.references, self._of_first_captions[scorer])

    def _after_consensus(self, training: TrainingSet) -> dict[str, float]:
        ranked = training.reranked(self.matched)
        top = {f"top5_{name}": x for name, x in _diversity([x[:TOP] for x in ranked]).items()}
        return accuracy([texts[0] for texts in ranked], self.references) | top

    def _add(self, metric: str, compute: Callable[[], Mapping[str, Any]], prefix: str = "") -> None:
        if metric in self.failed:
            return
        try:
            self.scores |= {prefix + name: value for name, value in compute().items()}
        except Exception as error:  # Whatever a scorer raises, the others' work must not be lost.
            self.failed[metric] = str(error) if isinstance(error, StylecapError) else repr(error)
            logger.warning("No %s score. %s", metric, self.failed[metric])


def _diversity(captions: TextsByPhoto) -> dict[str, float]:
    return {
        "div_1": diversity.div_n(captions, 1),
        "div_2": diversity.div_n(captions, 2),
        "mbleu_4": diversity.mutual_bleu(captions),
        "distinct": 100
        * fmean(len({tuple(tokenize(x)) for x in own}) / len(own) for own in captions),
    }
