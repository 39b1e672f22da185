"""What a preset or a feature cache records about its encoder."""

import hashlib
import json
from typing import Literal

from pydantic import Field

from keras_stylecap.core.errors import DataError
from keras_stylecap.core.settings import Settings

SIGLIP2 = "google/siglip2-base-patch16-224"
SIGLIP2_REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"

Interpolation = Literal["bilinear", "bicubic"]
_PILLOWS: dict[object, Interpolation] = {2: "bilinear", 3: "bicubic"}


class EncoderSpec(Settings):
    """Everything that decides which features a photo gets.

    Args:
        name: A Hugging Face repository: a SigLIP base model, or `timm/resnet...`.
        revision: A commit of that repository. `pinned` fills it in.
        image_size: Side of the square that the encoder sees.
        resize: `squash` keeps the whole photo; `center_crop` keeps its shape.
        interpolation: Of the resize. `None` is bilinear, and is not stored, so that what was saved
            without it keeps its bytes. A new run fills it in with `own_interpolation`.
    """

    name: str = Field(SIGLIP2, pattern=r"^(google/siglip2?-base-patch16-224|timm/resnet[\w.]+)$")
    revision: str | None = Field(None, pattern=r"^[0-9a-f]{40}$")
    image_size: int = Field(224, ge=32, le=1024)
    resize: Literal["squash", "center_crop"] = "squash"
    interpolation: Interpolation | None = Field(None, exclude_if=lambda value: value is None)

    @property
    def is_siglip(self) -> bool:
        return self.name.startswith("google/siglip")

    def fingerprint(self, variant: str) -> str:
        """Names a cache's folder, so a new field must leave old fingerprints as they are."""
        identity = f"{self.name}|{self.revision}|{self.image_size}|{variant}"
        digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
        return f"{self.name.split('/')[1]}-{digest}"

    def own_interpolation(self) -> Interpolation:
        """The one that the encoder was trained with, by its published config."""
        if self.name == SIGLIP2:  # Known, so that the default encoder needs no further download.
            return "bilinear"
        from keras_stylecap.core.hub import download

        file = "preprocessor_config.json" if self.is_siglip else "config.json"
        stored = json.loads(download(self.name, file, self.revision).read_bytes())
        named = stored.get("pretrained_cfg", {}).get("interpolation")
        found: Interpolation = _PILLOWS.get(stored.get("resample"), named)
        if found not in _PILLOWS.values():
            raise DataError(
                f"{file} of {self.name} names neither a bilinear nor a bicubic resize. "
                "Set encoder.interpolation."
            )
        return found

    def pinned(self) -> "EncoderSpec":
        """This spec with a commit, so that new upstream weights cannot change the features."""
        if self.revision:
            return self
        if self.name == SIGLIP2:
            return self.model_copy(update={"revision": SIGLIP2_REVISION})
        from keras_stylecap.core.hub import newest_commit

        return self.model_copy(update={"revision": newest_commit(self.name)})
