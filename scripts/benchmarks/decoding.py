"""Our compiled search, with all its word rules, against PyTorch's bare one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
import torch

from benchmarks import torch_search
from benchmarks.flops import count_flops
from benchmarks.search_arguments import search_arguments
from benchmarks.timing import GRAPH, OURS, TORCH, Race, check_same, race
from benchmarks.torch_models import TorchSentiAttend, TorchSeqCVAE
from benchmarks.workload import STEPS, STYLES, Size
from keras_stylecap import SentiAttend, StyleSeqCVAE
from keras_stylecap.generation.constraint_table import compile_constraints
from keras_stylecap.generation.constraints import Constraints
from keras_stylecap.generation.decoder import Decoder, as_tensors
from keras_stylecap.generation.search import search
from keras_stylecap.generation.search_settings import SearchSettings, StyleOptions
from keras_stylecap.generation.token_lookup import TokenLookup
from keras_stylecap.generation.word_rules import compile_rules
from keras_stylecap.text.ban_list import BanList
from keras_stylecap.text.lexicon import StyleWords
from keras_stylecap.text.vocabulary import SPECIAL_TOKENS, Vocabulary

BEAM = SearchSettings(max_words=STEPS - 1, diversity=0)  # The last step is the end token's.
OPTIONS = StyleOptions(style=1, search=BEAM)


class DecodingRaces:
    def __init__(self, size: Size, model_class: type[SentiAttend] | type[StyleSeqCVAE]) -> None:
        self.model = size.model(model_class)
        rival = TorchSeqCVAE if model_class is StyleSeqCVAE else TorchSentiAttend
        self.rival = rival(self.model).eval()
        self.vocabulary = Vocabulary([f"w{i}" for i in range(size.words - len(SPECIAL_TOKENS))])
        rules = compile_rules(self.vocabulary, BanList.parse([]), [StyleWords()] * STYLES)
        arguments = search_arguments(self.vocabulary, rules, OPTIONS)
        self.processors, self.parameters = as_tensors(arguments)
        batch = size.batch_by_photo()
        self.photo = {"regions": batch["regions"][:1], "style": np.ones(1, "int32")}
        self._given = (torch.tensor(self.photo["regions"]), torch.tensor([1]))

    def greedy(self, captions: int, repeats: int) -> Race:
        """Each caption has its own latents, if the model has any."""
        shape = (1, captions, STEPS, self.model.latent_dim)
        noise = np.random.default_rng(0).standard_normal(shape, "float32")
        inputs = self.photo | {"noise": noise}
        self._check_logits(inputs, captions)
        plan = self._plan(False)._replace(method="greedy", width=captions)
        theirs = partial(torch_search.greedy, self.rival, *self._given, torch.tensor(noise[0]))
        work = f"{captions} caption{'s' * (captions > 1)}"
        return self._race(work, inputs, self.processors, plan, theirs, repeats)

    def beam(self, constraints: int, repeats: int) -> Race:
        words, processors = self.vocabulary.words[:constraints], [*self.processors]
        if words:
            lookup, rules = TokenLookup(self.vocabulary), processors[0]
            processors.append(compile_constraints(Constraints.of(words), lookup, rules))
        options = (BEAM.beam_width, STEPS, self.vocabulary.encode(words)[1:-1])
        theirs = partial(torch_search.beam_search, self.rival, *self._given, *options)
        work = f"beam of {BEAM.beam_width}" + f", {constraints} words to include" * bool(words)
        return self._race(work, self.photo, processors, self._plan(bool(words)), theirs, repeats)

    def _plan(self, includes: bool) -> Any:
        return Decoder(self.model).plan(OPTIONS, 1, includes)

    def _race(
        self,
        work: str,
        inputs: Any,
        processors: Any,
        plan: Any,
        theirs: Callable[[], object],
        repeats: int,
    ) -> Race:
        def run(compiled: Any) -> None:
            found = compiled(as_tensors(inputs), processors, self.parameters, plan)
            if found.steps != STEPS:
                raise AssertionError(f"The search stopped after {found.steps} steps.")

        eager = partial(search, self.model)
        rivals = {
            name: partial(run, tf.function(eager, jit_compile=xla, autograph=False))
            for name, xla in ((OURS, True), (GRAPH, False))
        }
        flops = count_flops(partial(run, eager))
        return race(f"{self.model.title}, {work}", {**rivals, TORCH: theirs}, repeats, flops)

    @torch.inference_mode()
    def _check_logits(self, inputs: dict[str, np.ndarray], captions: int) -> None:
        condition, state = self.model.begin(tf.nest.map_structure(tf.constant, inputs), captions)
        photo = self.rival.read(self._given[0], self._given[1].repeat(captions))
        their_state, words = self.rival.first_state(photo), torch.arange(captions)
        for noise in torch.tensor(inputs["noise"][0]).unbind(1):
            ours, state = self.model.step(condition, tf.constant(words.numpy()), state)
            theirs, their_state = self.rival.step(photo, words, their_state, noise)
            check_same("logits in decoding", ours, theirs.numpy())
            words = theirs.argmax(1)
