"""Saved optimizers that open on every backend."""

from typing import Any


def portable_config(config: Any) -> Any:
    """Name Keras's public optimizers, where on torch it would store its torch-only subclasses."""
    if not isinstance(config, dict):
        return config
    config = {key: portable_config(value) for key, value in config.items()}
    if str(config.get("module")).startswith("keras.src.backend.torch.optimizers"):
        config.update(module="keras.optimizers", registered_name=None)
    return config
