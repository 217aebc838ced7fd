"""Progress bars on standard error, which leave standard output to results."""

from collections.abc import Iterable
from typing import Any

import keras
import rich.progress
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class ProgressBar(keras.callbacks.Callback):
    """One bar for the whole of a `fit` or a `predict`, and a line for each epoch."""

    def __init__(self, description: str) -> None:
        super().__init__()
        self.description = description
        self.epoch = 0
        self.bar = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )

    def __enter__(self) -> "ProgressBar":
        self.task = self.bar.add_task(self.description, total=None)
        self.bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self.bar.disable:
            self.bar.stop()

    def on_epoch_begin(self, epoch: int, logs: object = None) -> None:
        self.epoch = epoch

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        scores = "  ".join(f"{name} {value:.4f}" for name, value in (logs or {}).items())
        console.print(f"step {(epoch + 1) * self.params['steps']:>6}  {scores}")

    def on_train_batch_end(self, batch: int, logs: object = None) -> None:
        steps = self.params["steps"]
        done, total = self.epoch * steps + batch + 1, self.params["epochs"] * steps
        self.bar.update(self.task, completed=done, total=total)

    on_predict_batch_end = on_train_batch_end

    def on_test_batch_end(self, batch: int, logs: object = None) -> None:
        if self.params["epochs"] == 1:  # not during a run's validation
            self.on_train_batch_end(batch)


def track(steps: range) -> Iterable[int]:
    """A bar for a reader's loop."""
    return rich.progress.track(
        steps, "Reading", console=console, transient=True, disable=not console.is_terminal
    )


def predict_with_bar(model: keras.Model, inputs: Any, batch_size: int = 100) -> Any:
    with ProgressBar("Predicting") as bar:
        return model.predict(inputs, batch_size, verbose=0, callbacks=[bar])
