"""Refuses the regularizers that Keras accepts and would never apply to these models."""

import keras

from keras_stylecap.core.errors import UsageError


def check_weight_regularizers(model: keras.Model) -> None:
    """A layer hands these to its weights when it is built, which ours are as they are made."""
    for layer in model._flatten_layers():
        for name in ("kernel", "bias", "embeddings"):
            if getattr(layer, f"{name}_regularizer", None) is None:
                continue
            if any(w.name == name and w.regularizer is None for w in layer.weights):
                raise UsageError(
                    f"`{name}_regularizer` was set on {layer.name} after it was built, and has no "
                    f"effect. Set its `{name}.regularizer`."
                )


def check_activity_regularizers(model: keras.Model) -> None:
    """After a forward pass, which reads most layers' weights without calling the layers."""
    if keras.backend.backend() != "tensorflow":  # Elsewhere a layer does not keep its losses.
        return
    for layer in model._flatten_layers(include_self=False):
        if layer.activity_regularizer is not None and not layer._get_own_losses():
            raise UsageError(
                f"The `activity_regularizer` of {layer.name} has no effect, since that layer is "
                "never called. Use `add_loss` in the `call` of a subclass."
            )
