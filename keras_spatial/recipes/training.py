"""The one training loop: `fit` with callbacks, from a recipe to a zoo folder."""

import csv
import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import keras
import numpy as np

from keras_spatial import plots, zoo
from keras_spatial.common import check_count
from keras_spatial.export.signature import name_outputs
from keras_spatial.files import staged_file
from keras_spatial.recipes.checkpoint import Checkpoint
from keras_spatial.recipes.progress import ProgressBar, console
from keras_spatial.recipes.recipe import Plan, Run, find_recipe
from keras_spatial.zoo.saving import rebuilt

GOLDEN_FILE = "golden.npz"
CHECKPOINT_FILE = "checkpoint.weights.h5"
_CHECKPOINT_STEPS = 500


def train(run: Run, callbacks: Sequence[keras.callbacks.Callback] = ()) -> zoo.Record:
    """Train as the model's recipe says, and write `run.out` as a folder that `zoo.load` opens.

    The same call resumes after an interruption.
    """
    source = zoo.info(run.model)
    recipe = find_recipe(source)
    if run.steps is not None:
        check_count("steps", run.steps)
    if run.image_size and not recipe.takes_image_size:
        raise ValueError(f"The recipe of '{run.model}' takes no --image-size.")
    _check_unused(run.out)
    keras.utils.set_random_seed(run.seed)
    with precision(run.mixed_precision):
        plan = recipe.plan(run)

    data = run.data and str(run.data.resolve())
    settings = {**vars(run), "data": data, "steps": plan.steps, "out": None}
    checkpoint = Checkpoint(run.out / CHECKPOINT_FILE, settings)
    fit(plan, run.seed, checkpoint, callbacks)
    history, model = checkpoint.history, plan.model
    if run.mixed_precision:  # the scores must be those of what `zoo.load` will give
        model = rebuilt(model)

    if is_usual := recipe.is_usual(run.data):
        metrics = recipe.evaluate(model, run.data)
        outputs = model.predict(recipe.golden_inputs(), verbose=0)
        with staged_file(run.out / GOLDEN_FILE) as staged:
            np.savez_compressed(staged, allow_pickle=False, **name_outputs(model, outputs))
    else:
        metrics = {name: value for name, value in history[-1].items() if name.startswith("val_")}
    _write_history(history, run.out)
    task = source.task if is_usual else f"Trained on {plan.data.name}"
    record = zoo.save(model, run.out, task=task, metrics=metrics, data=plan.data)
    checkpoint.path.unlink()
    return record


@contextmanager
def precision(mixed: bool) -> Iterator[None]:
    """If `mixed`, the layers that are made within compute in bfloat16."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy("mixed_bfloat16" if mixed else before)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def fit(
    plan: Plan,
    seed: int = 0,
    checkpoint: Checkpoint | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> None:
    """Run a plan through `model.fit`, from the checkpoint if there is one."""
    epochs = math.ceil(plan.steps / _CHECKPOINT_STEPS)
    epoch_steps = math.ceil(plan.steps / epochs)
    if done := checkpoint.restore(plan.model) if checkpoint else 0:
        console.print(f"Resuming from step {done * epoch_steps}.")
    steps = itertools.count(done * epoch_steps)
    with ProgressBar("Training") as bar:
        plan.model.fit(
            (plan.batch(np.random.default_rng([seed, step]), step) for step in steps),
            initial_epoch=done,
            epochs=epochs,
            steps_per_epoch=epoch_steps,
            validation_data=plan.validation,
            shuffle=False,
            verbose=0,
            callbacks=[_StopOnNaN(), *plan.callbacks, *filter(None, [checkpoint]), bar, *callbacks],
        )


class _StopOnNaN(keras.callbacks.Callback):
    """Unlike Keras's, looks once an epoch, so that steps need not wait for their loss."""

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if not math.isfinite(logs["loss"]):
            raise ValueError(f"The loss became {logs['loss']}. Check the scale of the data.")


def _check_unused(out: Path) -> None:
    """Refuse before the work, not after it, a folder whose files the run would replace."""
    if out.is_file() or (
        out.is_dir()
        and not (out / CHECKPOINT_FILE).exists()
        and any(not entry.name.startswith(".") for entry in out.iterdir())
    ):
        raise FileExistsError(f"{out} is already in use. Choose a new or empty folder.")


def _write_history(history: list[dict[str, float]], folder: Path) -> None:
    with staged_file(folder / "history.csv") as staged, staged.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(history[-1]))
        writer.writeheader()
        writer.writerows(history)
    plots.save(plots.curves(history), folder / "curves.png")
