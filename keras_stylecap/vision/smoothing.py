"""Evens out the channels that int8 would round worst, as in SmoothQuant (Xiao et al., 2023).

A dense layer's input loses its mean and is scaled, channel by channel. The layer before does that,
and the dense layer undoes it, so in float32 the tower computes what it did.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

# Each part of a transformer layer, and the dense layers that read it.
READERS = {
    "layer_norm1": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "self_attn.v_proj": ("self_attn.out_proj",),  # Attention's weights sum to 1.
    "layer_norm2": ("mlp.fc1",),
}
Named = Iterable[tuple[str, np.ndarray]]


def statistics_file(encoder: str) -> Path:
    """Has, for each first reader, each channel's mean and its greatest distance from that."""
    return Path(__file__).parents[1] / "presets" / "int8" / f"{encoder.split('/')[1]}.safetensors"


def smoothed(tensors: Named, encoder: str) -> Iterator[tuple[str, np.ndarray]]:
    """As they are, for an encoder that has no statistics. A layer's must come together."""
    statistics = load_file(path) if (path := statistics_file(encoder)).exists() else {}
    for layer, named in groupby(tensors, lambda pair: ".".join(pair[0].split(".")[:3])):
        own = dict(named)
        for source, readers in READERS.items():
            if (found := statistics.get(f"{layer}.{readers[0]}")) is not None:
                names = [f"{layer}.{reader}" for reader in readers]
                _smooth(own, f"{layer}.{source}", names, *found.astype("float32"))
        yield from own.items()


def _smooth(
    own: dict[str, np.ndarray], source: str, readers: list[str], mean: np.ndarray, peak: np.ndarray
) -> None:
    kernels = np.concatenate([own[f"{reader}.weight"] for reader in readers], axis=1)
    scale = np.sqrt((peak + 1e-3) / (np.sqrt(np.square(kernels).mean(axis=1)) + 1e-4))
    own[f"{source}.weight"] = own[f"{source}.weight"] / scale
    own[f"{source}.bias"] = (own[f"{source}.bias"] - mean) / scale
    for reader in readers:
        own[f"{reader}.bias"] = own[f"{reader}.bias"] + mean @ own[f"{reader}.weight"]
        own[f"{reader}.weight"] = own[f"{reader}.weight"] * scale[:, None]
