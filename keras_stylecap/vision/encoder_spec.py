"""What a preset or a feature cache records about its encoder."""

import hashlib
from typing import Literal

from pydantic import Field

from keras_stylecap.core.settings import Settings

SIGLIP2 = "google/siglip2-base-patch16-224"
SIGLIP2_REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"


class EncoderSpec(Settings):
    """Everything that decides which features a photo gets.

    Args:
        name: A Hugging Face repository: a SigLIP base model, or `timm/resnet...`.
        revision: A commit of that repository. `pinned` fills it in.
        image_size: Side of the square that the encoder sees.
        resize: `squash` keeps the whole photo; `center_crop` keeps its shape.
    """

    name: str = Field(SIGLIP2, pattern=r"^(google/siglip2?-base-patch16-224|timm/resnet[\w.]+)$")
    revision: str | None = Field(None, pattern=r"^[0-9a-f]{40}$")
    image_size: int = Field(224, ge=32, le=1024)
    resize: Literal["squash", "center_crop"] = "squash"

    @property
    def is_siglip(self) -> bool:
        return self.name.startswith("google/siglip")

    def fingerprint(self, variant: str) -> str:
        """Names a cache's folder, so a new field must leave old fingerprints as they are."""
        identity = f"{self.name}|{self.revision}|{self.image_size}|{variant}"
        digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
        return f"{self.name.split('/')[1]}-{digest}"

    def pinned(self) -> "EncoderSpec":
        """This spec with a commit, so that new upstream weights cannot change the features."""
        if self.revision:
            return self
        if self.name == SIGLIP2:
            return self.model_copy(update={"revision": SIGLIP2_REVISION})
        from keras_stylecap.core.hub import newest_commit

        return self.model_copy(update={"revision": newest_commit(self.name)})
