"""Names the arrays of a version 1 checkpoint, whose keys are positions such as `model/7`."""

from collections.abc import Mapping, Sequence

import numpy as np

from keras_stylecap.core.errors import DataError

_PHOTO_LAYERS = "region_scale region_layer attention pooled_scale pooled_layer"
# The order in which version 1 stored each model's own variables and layers. Never add to it.
_ORDER = {
    "SentiAttend": f"""word_bias {_PHOTO_LAYERS} pooled_gates pooled_output first_state e1
        style_gates e2 style_words style_head word_embedding word_terms query context_gate
        recurrent_gates deep_output word_head drop drop_style drop_word drop_features
        drop_values""",
    "StyleSeqCVAE": f"""word_bias seed_generator_state {_PHOTO_LAYERS} prior word_embedding
        word_gates summary_gates attention_gates query decoder_gates output_layer summary_output
        context_output latent_output encoder_gates posterior_head backward_words backward_gates
        target_gates drop drop_word drop_features drop_values""",
    "AttributeDetector": """attribute_weights seed_generator_state backbone proposer class_head
        box_head attribute_head""",
}


def with_names(
    stored: Mapping[str, np.ndarray], keys: Sequence[str], model_class: type
) -> dict[str, np.ndarray]:
    """`stored` under today's `keys`. Layers that version 1 did not have take no position."""
    [layers] = (_ORDER[base.__name__] for base in model_class.__mro__ if base.__name__ in _ORDER)
    order = ["iteration", "learning_rate", *layers.split()]

    def position(key: str) -> tuple[int, int]:
        # The optimizer's counters came first, then all moving averages, then the other slots.
        rank = order.index(key.split("/")[1])
        return 0 if rank < 2 else 1 if key.endswith("/average") else 2, rank

    known = sorted((key for key in keys if key.split("/")[1] in order), key=position)
    names = {"loss_scale/0": "loss_scale/dynamic_scale", "loss_scale/1": "loss_scale/step_counter"}
    for group in ("model/", "optimizer/"):
        own = [key for key in known if key.startswith(group)]
        if len(own) != sum(key.startswith(group) for key in stored):
            raise DataError(f"The checkpoint's {group}* does not fit this model.")
        names |= {f"{group}{index}": key for index, key in enumerate(own)}
    return {names[key]: value for key, value in stored.items()}
