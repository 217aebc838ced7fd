"""The one training loop: `fit` with callbacks, from a recipe to a zoo folder."""

import csv
import math
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_spatial import plots, zoo
from keras_spatial.common import check_count
from keras_spatial.export.signature import name_outputs
from keras_spatial.files import claimed, staged_file
from keras_spatial.recipes.checkpoint import CHECKPOINT_FILE, Checkpoint
from keras_spatial.recipes.progress import ProgressBar, console
from keras_spatial.recipes.recipe import Plan, Run, find_recipe
from keras_spatial.recipes.validation import OnOneDevice
from keras_spatial.training.devices import Devices, all_devices
from keras_spatial.zoo.saving import write

GOLDEN_FILE = "golden.npz"
_CHECKPOINT_STEPS = 500
_ONE_DEVICE = Devices()


def train(run: Run, callbacks: Sequence[keras.callbacks.Callback] = ()) -> zoo.Record:
    """Train as the model's recipe says, and write `run.out` as a folder that `zoo.load` opens.

    It uses every device that the process has, and joins any other processes that the environment
    names. The same call resumes after an interruption.
    """
    devices = all_devices()
    source = zoo.info(run.model)
    recipe = find_recipe(source)
    if run.steps is not None:
        check_count("steps", run.steps)
    if run.image_size and not recipe.takes_image_size:
        raise ValueError(f"The recipe of '{run.model}' takes no --image-size.")
    with _output_folder(run.out, is_first=devices.process == 0) as out:
        run = replace(run, out=out)
        keras.utils.set_random_seed(run.seed)
        with devices.building(), precision(run.mixed_precision):
            plan = recipe.plan(run)
        data = run.data and str(run.data.resolve())
        settings = {**vars(run), "data": data, "steps": plan.steps, "out": None}
        settings["labels"] = plan.model.labels
        checkpoint = Checkpoint(out, settings)
        fit(plan, run.seed, checkpoint, callbacks, devices)
        # The scores must be those of what `zoo.load` will give: float32, and on one device.
        model = plan.model.rebuilt() if run.mixed_precision or devices.engine else plan.model
        record = _write_results(run, source, replace(plan, model=model), checkpoint.history)
        checkpoint.path.unlink()
    return record


def _write_results(
    run: Run, source: zoo.Record, plan: Plan, history: list[dict[str, float]]
) -> zoo.Record:
    recipe, model = find_recipe(source), plan.model
    if is_usual := recipe.is_usual(run.data):
        metrics = recipe.evaluate(model, run.data)
        outputs = model.predict(recipe.golden_inputs(), verbose=0)
        with staged_file(run.out / GOLDEN_FILE) as staged:
            np.savez_compressed(staged, allow_pickle=False, **name_outputs(model, outputs))
    else:
        metrics = {name: value for name, value in history[-1].items() if name.startswith("val_")}
    _write_history(history, run.out)
    task = source.task if is_usual else f"Trained on {plan.data.name}"
    return write(model, run.out, task=task, metrics=metrics, data=plan.data)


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
    devices: Devices = _ONE_DEVICE,
) -> None:
    """Run a plan through `model.fit`, from the checkpoint if there is one."""
    epochs = math.ceil(plan.steps / _CHECKPOINT_STEPS)
    epoch_steps = math.ceil(plan.steps / epochs)
    with devices.building():
        done = checkpoint.restore(plan.model) if checkpoint else 0
    if not devices.agree_on(done):
        raise ValueError("To resume, every process must see the same --out folder. Share it.")
    if done:
        console.print(f"Resuming from step {done * epoch_steps}.")
    if devices.engine:
        console.print(f"Training on {devices.count} devices.")
        plan = replace(plan, validation=None, callbacks=[OnOneDevice(plan)])
    with ProgressBar("Training") as bar, devices.fitting():
        plan.model.fit(
            _Batches(plan, seed, done * epoch_steps, devices),
            initial_epoch=done,
            epochs=epochs,
            steps_per_epoch=epoch_steps,
            validation_data=plan.validation,
            shuffle=False,
            verbose=0,
            callbacks=[_StopOnNaN(), *plan.callbacks, *filter(None, [checkpoint]), bar, *callbacks],
        )


class _Batches(keras.utils.PyDataset):
    """Not a generator, which would lose the batches that Keras looks at to build the model."""

    num_batches, is_uniform = None, True

    def __init__(self, plan: Plan, seed: int, first_step: int, devices: Devices) -> None:
        super().__init__()
        self.plan, self.seed, self.first_step, self.devices = plan, seed, first_step, devices

    def __getitem__(self, index: int) -> Any:
        step = self.first_step + index
        return self.devices.share(self.plan.batch(np.random.default_rng([self.seed, step]), step))


class _StopOnNaN(keras.callbacks.Callback):
    """Unlike Keras's, looks once an epoch, so that steps need not wait for their loss."""

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if not math.isfinite(logs["loss"]):
            raise ValueError(f"The loss became {logs['loss']}. Check the scale of the data.")


@contextmanager
def _output_folder(out: Path, is_first: bool) -> Iterator[Path]:
    """Even reading a weight needs every process, so all write, and the first one's files stay."""
    if is_first:
        with claimed(out) as folder:
            _check_unused(out)
            yield folder
    else:
        _check_unused(out)
        with tempfile.TemporaryDirectory() as scratch:
            if (out / CHECKPOINT_FILE).exists():
                shutil.copy(out / CHECKPOINT_FILE, scratch)
            yield Path(scratch)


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
