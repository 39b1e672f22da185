"""The PyTorch baseline's searches. They apply no word rules, and run a fixed number of steps."""

from collections.abc import Sequence

import torch
from torch import Tensor

from benchmarks.torch_models import TorchCaptioner
from keras_stylecap.text.vocabulary import START


@torch.inference_mode()
def greedy(
    model: TorchCaptioner, regions: Tensor, style: Tensor, noise: Tensor
) -> tuple[Tensor, Tensor]:
    """The words and log-probability of a caption for each row of `noise` [R, T, Z]."""
    photo = model.read(regions, style.repeat(len(noise)))
    state, words = model.first_state(photo), [torch.full([len(noise)], START)]
    total = torch.zeros(len(noise))
    for own in noise.unbind(1):
        logits, state = model.step(photo, words[-1], state, own)
        log_prob, word = logits.log_softmax(1).max(1)
        total += log_prob
        words.append(word)
    return torch.stack(words[1:], 1), total


@torch.inference_mode()
def beam_search(
    model: TorchCaptioner,
    regions: Tensor,
    style: Tensor,
    width: int,
    steps: int,
    include: Sequence[int] = (),
) -> Tensor:
    """The best captions with all of `include`: a beam for each subset, as Style-SeqCVAE has it."""
    subsets = 2 ** len(include)
    photo = model.read(regions, style.repeat(subsets * width))
    state, tokens = model.first_state(photo), torch.full([subsets * width, 1], START)
    totals = torch.full([subsets * width], -torch.inf)
    totals[0] = 0
    reached = torch.arange(subsets).repeat_interleave(width)[:, None]
    reached = reached.repeat(1, model.embedding.num_embeddings)
    for bit, word in enumerate(include):
        reached[:, word] |= 1 << bit
    for _ in range(steps):
        logits, state = model.step(photo, tokens[:, -1], state, torch.zeros(()))
        grown = totals[:, None] + logits.log_softmax(1)
        best = [grown.where(reached == x, -torch.inf).flatten().topk(width) for x in range(subsets)]
        totals, choice = (torch.cat(part) for part in zip(*best, strict=True))
        parents, words = choice // grown.shape[1], choice % grown.shape[1]
        tokens = torch.cat([tokens[parents], words[:, None]], 1)
        state = tuple(part[parents] for part in state)
    return tokens[-width:, 1:]
