"""A project that trains in seconds, and what its runs leave behind."""

import json

import numpy as np
import yaml
from safetensors import safe_open
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toys import bottom_up_row

SCRIPT = "train_senti_attend.py"
# Takes a number and a script, which dies with half of its checkpoint of that number written.
KILLED_WHILE_SAVING = """
import os, runpy, signal, sys

saves, fatal = [], int(sys.argv[1])

def watch(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("checkpoint.safetensors"):
        saves.append(arguments[0])
        if len(saves) == fatal:
            os.truncate(saves[-1], os.path.getsize(saves[-1]) // 2)
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(watch)
del sys.argv[:2]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def write_project(folder):
    """Imported features need no encoder. Of 7 captions in threes, the last is alone."""
    texts = ["a red dog", "a blue car", "two birds fly now"] * 2 + ["a red dog"]
    rows = [bottom_up_row(f"p{i}", np.eye(6)[[i % 3, 3]]) for i in range(len(texts))]
    (folder / "features.tsv").write_text("\n".join(rows))
    (folder / "captions.txt").write_text("".join(f"p{i}.jpg\t{x}\n" for i, x in enumerate(texts)))
    sources = [{"format": "flickr8k", "captions": "captions.txt"}]
    config = {
        "data": {"train": sources, "validation": sources, "min_word_count": 1},
        "regions": {"imported": ["features.tsv"], "count": 2},
        "model": {"hidden_dim": 8, "word_dim": 8, "style_dim": 2, "attention_dim": 4}
        | {"dropout": 0, "style_dropout": 0, "variant": "no_l2"},
        "fit": {"epochs": 3, "batch_size": 3, "learning_rate": 0.02, "schedule": "cosine"}
        | {"average_momentum": 0.5, "clip_norm": 1},
        "search": {"beam_width": 1, "max_words": 4},
        "machine": {"feature_cache": str(folder / "cache")},
    }
    (folder / "workers.yaml").write_text(yaml.safe_dump(config))
    return config


def progress_of(run):
    with safe_open(run / "checkpoint.safetensors", "numpy") as stored:
        return json.loads(stored.metadata()["progress"])


def curve(run, part, tag):
    events = EventAccumulator(str(run / "logs" / part), {"tensors": 0}).Reload().Tensors(tag)
    return {e.step: np.frombuffer(e.tensor_proto.tensor_content, "float32")[0] for e in events}
