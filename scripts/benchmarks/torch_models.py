"""Both captioners in eager PyTorch, written from the papers' equations, with our weights.

They are batched, and have one `LSTMCell` for each LSTM. The attention's keys are projected once,
and a photo's captions share its regions.

B photos, R rows, K regions, T steps, V words.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from keras_stylecap.models.stored_weights import named_weights
from keras_stylecap.text.vocabulary import PAD

Weights = Mapping[str, np.ndarray]
State = tuple[Tensor, ...]


class Photo(NamedTuple):
    regions: Tensor  # [B, K, D]
    keys: Tensor  # [B, K, A]
    mean: Tensor  # [R, D]
    style: Tensor  # [R]


class TorchCaptioner(nn.Module):
    def __init__(self, ours: Any) -> None:
        super().__init__()
        self.ours = {name: weight.numpy() for name, weight in named_weights(ours).items()}
        self.embedding = self.table("word_embedding/embeddings")
        self.keys = _linear([self.ours["attention/key_kernel"]], self.ours["attention/key_bias"])
        self.score = _linear([self.ours["attention/score_kernel"]])
        self.query = self.linear(["query"])

    def read(self, regions: Tensor, styles: Tensor) -> Photo:
        """For `styles` [R], whose rows go photo by photo through `regions` [B, K, D]."""
        return Photo(
            regions,
            self.keys(regions),
            regions.mean(1).repeat_interleave(len(styles) // len(regions), 0),
            styles,
        )

    def attend(self, photo: Photo, hidden: Tensor, activation: Any) -> Tensor:
        query = self.query(hidden).unflatten(0, (len(photo.keys), -1, 1))
        weights = self.score(activation(photo.keys[:, None] + query))[..., 0].softmax(2)
        return torch.bmm(weights, photo.regions).flatten(0, 1)

    def table(self, name: str) -> nn.Embedding:
        return nn.Embedding.from_pretrained(torch.tensor(self.ours[name]), freeze=False)

    def linear(self, layers: Sequence[str], bias: str | None = None) -> nn.Linear:
        kernels = [self.ours[f"{name}/kernel"] for name in layers]
        return _linear(kernels, self.ours[bias] if bias else None)

    def lstm(self, layers: Sequence[str], bias: str, own: int) -> nn.LSTMCell:
        """The stacked kernels' rows from `own` on are those for its own last state."""
        kernel = np.concatenate([self.ours[f"{name}/kernel"] for name in layers])
        width = kernel.shape[1] // 4
        write, new, read, forget = np.split(np.vstack([kernel, self.ours[bias]]), 4, axis=1)
        forget[-1] += 1
        stacked = torch.tensor(np.hstack([write, forget, new, read]))
        cell = nn.LSTMCell(len(kernel) - width, width)
        inputs = torch.cat([stacked[:own], stacked[own + width : -1]])
        values = {"weight_ih": inputs.T, "weight_hh": stacked[own : own + width].T}
        cell.load_state_dict(values | {"bias_ih": stacked[-1], "bias_hh": 0 * stacked[-1]})
        cell.bias_hh.requires_grad = False
        return cell


class TorchSeqCVAE(TorchCaptioner):
    """`StyleSeqCVAE` with its default settings, at any size."""

    def __init__(self, ours: Any) -> None:
        super().__init__(ours)
        settings, depth = ours.settings, ours.feature_dim
        self.width, self.kl_weight = settings.hidden_dim, settings.kl_weight
        self.register_buffer("means", torch.tensor(ours.prior.fixed).repeat(1, ours.latent_dim))
        first = ["word_gates", "summary_gates", "attention_gates"]
        self.attender = self.lstm(first, "word_gates/bias", settings.word_dim + depth)
        self.encoder = self.lstm(["encoder_gates"], "encoder_gates/bias", ours.lstm_input_dim)
        self.decoder = self.lstm(["decoder_gates"], "decoder_gates/bias", depth + self.width)
        self.posterior = self.linear(["posterior_head"], "posterior_head/bias")
        self.output = self.linear(["output_layer"], "output_layer/bias")
        self.word_bias = nn.Parameter(torch.tensor(self.ours["word_bias"]))

    def first_state(self, photo: Photo) -> State:
        return (photo.mean.new_zeros(len(photo.mean), self.width),) * 4

    def step(
        self, photo: Photo, words: Tensor, state: State, noise: Tensor
    ) -> tuple[Tensor, State]:
        attended, seen = self._look(photo, words, state)
        prior = self.means[photo.style]
        decoded = self.decoder(torch.cat([seen, prior, prior + noise], 1), state[2:])
        return self._logits(decoded[0]), (*attended, *decoded)

    def forward(self, photo: Photo, tokens: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The logits [R, T, V] and the loss."""
        state, prior = self.first_state(photo), self.means[photo.style]
        encoded, hiddens, kls = state[:2], [], []
        for place in range(tokens.shape[1] - 1):
            attended, seen = self._look(photo, tokens[:, place], state)
            encoded = self.encoder(torch.cat([seen, state[2], prior], 1), encoded)
            mean, log_variance = self.posterior(encoded[0]).chunk(2, 1)
            latent = mean + (log_variance / 2).exp() * noise[:, place]
            state = (*attended, *self.decoder(torch.cat([seen, prior, latent], 1), state[2:]))
            hiddens.append(state[2])
            kls.append((log_variance.exp() + (mean - prior) ** 2 - 1 - log_variance).sum(1) / 2)
        logits, targets = self._logits(torch.stack(hiddens, 1)), tokens[:, 1:]
        missed = functional.cross_entropy(
            logits.flatten(0, 1), targets.flatten(), ignore_index=PAD, reduction="sum"
        )
        kl = (torch.stack(kls, 1) * (targets != PAD)).sum()
        return logits, (missed + self.kl_weight * kl) / len(tokens)

    def _look(self, photo: Photo, words: Tensor, state: State) -> tuple[State, Tensor]:
        given = torch.cat([self.embedding(words), photo.mean, state[2]], 1)
        attended = self.attender(given, state[:2])
        context = self.attend(photo, attended[0], torch.tanh)
        return attended, torch.cat([context, attended[0]], 1)

    def _logits(self, hidden: Tensor) -> Tensor:
        return functional.linear(self.output(hidden).tanh(), self.embedding.weight, self.word_bias)


class TorchSentiAttend(TorchCaptioner):
    """`SentiAttend` with its default settings, at any size, for decoding."""

    def __init__(self, ours: Any) -> None:
        super().__init__(ours)
        self.e1, self.e2 = self.table("e1/embeddings"), self.table("e2/embeddings")
        self.start = self.linear(["first_state"], "first_state/bias")
        own = ours.settings.word_dim + ours.settings.style_dim
        self.cell = self.lstm(
            ["word_terms", "style_gates", "recurrent_gates"], "word_terms/bias", own
        )
        self.output = self.linear(["word_head", "style_words"], "word_bias")

    def first_state(self, photo: Photo) -> State:
        return tuple(self.start(photo.mean).tanh().chunk(2, 1))

    def step(
        self, photo: Photo, words: Tensor, state: State, noise: Tensor
    ) -> tuple[Tensor, State]:
        context = self.attend(photo, state[0], torch.relu)
        state = self.cell(
            torch.cat([self.embedding(words), self.e1(photo.style), context], 1), state
        )
        return self.output(torch.cat([state[0], context, self.e2(photo.style)], 1)), state


def _linear(kernels: Sequence[np.ndarray], bias: np.ndarray | None = None) -> nn.Linear:
    weight = torch.tensor(np.concatenate(kernels)).T
    layer = nn.Linear(*weight.T.shape, bias=bias is not None)
    layer.load_state_dict(
        {"weight": weight} | ({} if bias is None else {"bias": torch.tensor(bias)})
    )
    return layer
