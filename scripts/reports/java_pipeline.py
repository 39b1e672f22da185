"""Our accuracy scores beside those of pycocoevalcap's whole pipeline, Java tokenizer included."""

from collections.abc import Mapping, Sequence

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from keras_stylecap.data.record import Record
from keras_stylecap.evaluation.metrics.accuracy import TextsByPhoto, accuracy
from reports.markdown import table

Sample = tuple[Sequence[str], TextsByPhoto]


def java_accuracy(captions: Sequence[str], references: TextsByPhoto) -> dict[str, float]:
    """No text may hold a line break, at which that tokenizer moves texts onto other photos."""
    truth, results = (
        PTBTokenizer().tokenize({i: [{"caption": x} for x in own] for i, own in enumerate(side)})
        for side in (references, [[caption] for caption in captions])
    )
    bleu = Bleu(4).compute_score(truth, results, verbose=0)[0]
    scores = {f"bleu_{order}": score for order, score in enumerate(bleu, start=1)}
    scores["rouge_l"] = Rouge().compute_score(truth, results)[0]
    scores["cider"] = Cider().compute_score(truth, results)[0]
    return {name: 100 * score for name, score in scores.items()}


def one_held_out(records: Sequence[Record], style: str) -> Sample:
    """Each photo's first reference as its caption, and the others."""
    by_photo: dict[int | str, list[str]] = {}
    for record in records:
        if record.style == style:
            by_photo.setdefault(record.image_id, []).append(record.text)
    return [texts[0] for texts in by_photo.values()], [texts[1:] for texts in by_photo.values()]


def tokenizers_table(samples: Mapping[str, Sample]) -> str:
    rows = []
    for name, sample in samples.items():
        ours, theirs = accuracy(*sample), java_accuracy(*sample)
        rows.append([name, *(f"{ours[key]:.2f} / {theirs[key]:.2f}" for key in ours)])
    return table(["Ours / Java's", *(f"BLEU-{n}" for n in range(1, 5)), "ROUGE-L", "CIDEr"], rows)
