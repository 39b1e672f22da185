"""Says what a run trains on, since a TensorFlow without CUDA takes the processor in silence."""

import logging
import os
from pathlib import Path

import tensorflow as tf

PCI_DEVICES = Path("/sys/bus/pci/devices")
WSL_DRIVER = Path("/usr/lib/wsl/lib/libcuda.so")  # WSL shows no card on its bus.
_NVIDIA, _DISPLAY_CONTROLLER = "0x10de", "0x03"

logger = logging.getLogger(__name__)


def gpus() -> list[tf.config.PhysicalDevice]:
    """It starts no device, so workers can still join each other afterwards."""
    return list(tf.config.get_visible_devices("GPU"))


def describe_devices(strategy: tf.distribute.Strategy) -> str:
    replicas, cards = strategy.num_replicas_in_sync, gpus()
    local = len(strategy.extended.worker_devices) if replicas > 1 else 1
    details = map(tf.config.experimental.get_device_details, cards[:local])
    names = ", ".join(own.get("device_name", "a GPU") for own in details) or "the CPU"
    if replicas == 1:
        return f"Training on {names}."
    return f"Training on {names}: {local} of {replicas} replicas."


def warn_of_unused_card() -> None:
    if gpus() or not _has_nvidia_card():
        return
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        remedy = "CUDA_VISIBLE_DEVICES hides it."
    else:
        remedy = "Check the driver with `nvidia-smi`, and install the extra: pip install '.[gpu]'"
    logger.warning("This machine has an NVIDIA card that TensorFlow does not use. %s", remedy)


def _has_nvidia_card() -> bool:
    return WSL_DRIVER.exists() or any(
        vendor.read_text().strip() == _NVIDIA
        and vendor.with_name("class").read_text().startswith(_DISPLAY_CONTROLLER)
        for vendor in PCI_DEVICES.glob("*/vendor")
    )
