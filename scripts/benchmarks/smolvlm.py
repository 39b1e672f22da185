"""SmolVLM-256M as a captioner, at its fastest sound settings. It prints a line for each photo.

Usage: smolvlm.py STYLE,STYLE... PHOTO...
"""

import json
import sys

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

NAME = "HuggingFaceTB/SmolVLM-256M-Instruct"
MOST_TOKENS = 30  # Our captions have 20 words at most.


def prompt(style: str) -> list[dict[str, object]]:
    tone = "" if style == "neutral" else f"{style} "
    text = f"Write a short {tone}caption for this photo, in one sentence."
    return [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]}]


@torch.inference_mode()
def main(styles: list[str], photos: list[str]) -> None:
    """One tile, greedy search, and all styles in one batch that shares the encoded photo."""
    has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
    dtype = torch.bfloat16 if has_bfloat16 else torch.float32
    processor = AutoProcessor.from_pretrained(NAME, do_image_splitting=False)
    model = AutoModelForImageTextToText.from_pretrained(NAME, dtype=dtype, use_kernels=False).eval()
    texts = [processor.apply_chat_template(prompt(x), add_generation_prompt=True) for x in styles]
    blank = [[Image.new("RGB", (64, 64))]] * len(styles)
    asked = processor(
        text=texts, images=blank, padding=True, padding_side="left", return_tensors="pt"
    )
    for photo in photos:
        seen = processor.image_processor([[Image.open(photo).convert("RGB")]], return_tensors="pt")
        encoded = model.get_image_features(seen["pixel_values"].to(dtype))
        encoded.pooler_output = [*encoded.pooler_output] * len(styles)
        tokens = model.generate(
            input_ids=asked["input_ids"],
            attention_mask=asked["attention_mask"],
            mm_encoder_outputs={"image": encoded},
            do_sample=False,
            max_new_tokens=MOST_TOKENS,
        )
        written = tokens[:, asked["input_ids"].shape[1] :]
        print(json.dumps(processor.batch_decode(written, skip_special_tokens=True)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1].split(","), sys.argv[2:])
