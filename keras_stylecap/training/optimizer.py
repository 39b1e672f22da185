"""The optimizer that a config describes."""

import keras

from keras_stylecap.training.config import FitSettings


def build_optimizer(fit: FitSettings, steps_per_epoch: int) -> keras.optimizers.Optimizer:
    rate, steps = fit.learning_rate, fit.epochs_of(steps_per_epoch) * steps_per_epoch
    if fit.schedule == "linear":
        rate = keras.optimizers.schedules.PolynomialDecay(rate, steps, end_learning_rate=0.0)
    elif fit.schedule == "cosine":
        warmup = int(fit.warmup_share * steps)
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, steps - warmup, alpha=0.02, warmup_target=rate, warmup_steps=warmup
        )
    elif fit.schedule == "steps":
        rate = keras.optimizers.schedules.ExponentialDecay(
            rate, fit.step_epochs * steps_per_epoch, 0.1, staircase=True
        )
    shared = {
        "weight_decay": fit.weight_decay,
        "global_clipnorm": fit.clip_norm,
        "use_ema": fit.average_momentum is not None,
        "ema_momentum": fit.average_momentum or 0.0,
    }
    if fit.optimizer == "sgd":
        optimizer = keras.optimizers.SGD(rate, fit.momentum, **shared)
    else:
        optimizer = keras.optimizers.AdamW(rate, beta_1=fit.momentum, **shared)
    if not fit.decay_biases:
        optimizer.exclude_from_weight_decay(var_names=["bias"])
    return optimizer
