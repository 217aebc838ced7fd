"""The choices of one training run."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import keras

from keras_spatial.common import check_count


@dataclass(frozen=True)
class Settings:
    """A task or a recipe gives the first four, and `keras_spatial.train` describes them all."""

    steps: int
    batch_size: int
    learning_rate: float
    warmup_steps: int = 50
    data: Path | None = None
    out: Path = Path()
    seed: int = 0
    from_scratch: bool = False
    image_size: tuple[int, int] | None = None
    flip: bool | str | None = None
    freeze: bool | None = None

    def __post_init__(self) -> None:
        check_count("steps", self.steps)
        check_count("batch_size", self.batch_size)
        if not 0 < self.learning_rate < float("inf"):
            raise ValueError(f"`learning_rate` must be above 0. Received: {self.learning_rate}")

    def changed(self, **changes: Any) -> "Settings":
        """Return them with those changes that are not None."""
        return replace(self, **{name: x for name, x in changes.items() if x is not None})

    def refuse(self, subject: str, *names: str) -> None:
        """Refuse any of these settings that is given, as one that `subject` has no use for."""
        if given := [name for name in names if getattr(self, name) is not None]:
            raise ValueError(f"{subject} takes no `{given[0]}`.")

    def schedule(self) -> Any:
        return warmup_cosine(self.learning_rate, self.steps, self.warmup_steps)


def warmup_cosine(peak: float, steps: int, warmup_steps: int) -> Any:
    """Return a learning rate schedule that rises from 0 to `peak`, and falls to 0 at `steps`."""
    warmup_steps = min(warmup_steps, steps // 2)
    return keras.optimizers.schedules.CosineDecay(
        0.0, steps - warmup_steps, warmup_target=peak, warmup_steps=warmup_steps
    )
