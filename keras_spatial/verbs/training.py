"""`train`: from a model and data to a zoo folder."""

import csv
import itertools
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_spatial import plots, zoo
from keras_spatial.backbones.pretrained import is_published
from keras_spatial.common import ImageSize, check_image_size
from keras_spatial.export.signature import name_outputs
from keras_spatial.files import PathLike, claimed, staged_file
from keras_spatial.models.base import SpatialModel
from keras_spatial.models.blueprint import BUILDERS, Blueprint
from keras_spatial.training import Settings, Stage, fit, precision
from keras_spatial.training.checkpoint import CHECKPOINT_FILE, Checkpoint
from keras_spatial.training.devices import Devices, all_devices
from keras_spatial.training.progress import console
from keras_spatial.verbs.sources import ModelLike, as_model, find_data, recipe, shipped_relative
from keras_spatial.zoo.loading import blueprint_of, check_like
from keras_spatial.zoo.saving import write
from keras_spatial_zoo.record import RECORD_FILE

GOLDEN_FILE = "golden.npz"
_PRETRAINED_RATE = 5e-5  # a head's rate would wipe out what a backbone knows


def train(
    model: ModelLike,
    data: PathLike | None = None,
    out: PathLike | None = None,
    *,
    steps: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    image_size: ImageSize | None = None,
    flip: bool | str | None = None,
    freeze: bool | None = None,
    seed: int = 0,
    from_scratch: bool = False,
    mixed_precision: bool = False,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    **builder_arguments: Any,
) -> SpatialModel:
    """Train on your data, or without it run a shipped model's recipe, and save the result.

    On your data it keeps the weights that validate best, and ends when they stop improving.
    The same call resumes after an interruption. It uses every device that the process has, and
    joins any other processes that the environment names.

    Args:
        model: A shipped name, a saved folder, `hf://user/repo`, a builder's name, or a model, which
            stays as it is. A recipe starts untrained, unless it is given a model.
        data: A path in the form that the model's task reads, or `tfds:NAME`.
        out: A new folder, which `zoo.load` then opens. Defaults to `runs/NAME`.
        steps, batch_size, learning_rate: In place of the task's or the recipe's.
        image_size: What to scale `data`'s images to, in place of the task's choice.
        flip: Whether to mirror half of `data`'s images. `"both"` also turns half upside down.
        freeze: Whether the backbone stays as it is. Only a pretrained one does by default.
        seed: Of the first weights and of the batches.
        from_scratch: Start untrained even with `data`.
        mixed_precision: Compute in bfloat16 while training.
        callbacks: For Keras's `fit`.
        **builder_arguments: As `zoo.load` takes them.

    Returns:
        The trained model, compiled.

    >>> model = train("coordconv_renderer", out="squares", steps=2, width=4)
    >>> list(zoo.info("squares").metrics)
    ['uniform_iou', 'quadrant_iou']
    """
    devices = all_devices()  # before TFDS starts TensorFlow
    console.quiet = devices.process != 0
    blueprint, path = _blueprint(model), find_data(data, "train")
    shipped = shipped_relative(blueprint, path)
    if not shipped and model in zoo.list_models() and not recipe(str(model)).fine_tunes:
        blueprint, from_scratch = replace(_blueprint(blueprint.builder), origin=str(model)), True
    from_scratch |= _is_builder(model) or (bool(shipped) and not isinstance(model, SpatialModel))

    with _output_folder(Path(out or folder_for(model)).expanduser(), devices) as folder:
        wanted = blueprint.changed(**builder_arguments)
        usual = recipe(shipped.name).settings if shipped else wanted.task.settings_for(wanted)
        if freeze is False and isinstance(wanted.arguments.get("backbone"), str):
            usual = usual.changed(learning_rate=_PRETRAINED_RATE)
        settings = usual.changed(
            steps=steps,
            batch_size=batch_size,
            learning_rate=learning_rate,
            image_size=None if image_size is None else check_image_size(image_size),
            flip=flip,
            freeze=freeze,
            seed=seed,
            from_scratch=from_scratch,
            data=path,
            out=folder,
        )
        keras.utils.set_random_seed(seed)
        sizes: dict[str, int]
        with devices.building(), precision(mixed_precision):
            if from_scratch:
                start = replace(blueprint, terms=()).changed(**builder_arguments).build()
            elif isinstance(model, SpatialModel):
                start = model.rebuilt(blueprint.changed(**builder_arguments))
            else:
                start = zoo.load(model, **builder_arguments)
            if shipped:
                settings.refuse("A recipe on its own data", "image_size", "flip", "freeze")
                check_like(start, shipped.name)
                trained, stages, sizes = start, recipe(shipped.name).stages(start, settings), {}
            else:
                trained, stages, sizes = _on_own_data(start, settings)
        identity = {
            **vars(settings),
            **_plain_arguments(trained.blueprint),
            "labels": trained.labels,
        }
        identity |= {"out": None, "data": path and str(path.resolve())}
        identity |= {"builder": blueprint.builder, "examples": sizes, "mixed": mixed_precision}
        checkpoint = Checkpoint(folder, identity)
        _run(stages, checkpoint, seed, callbacks, devices, mixed_precision)

        # The scores must be those of what `zoo.load` will give: float32, and on one device.
        fits = blueprint_of(shipped).fits_images if shipped else True
        trained = trained.rebuilt(replace(trained.blueprint, fits_images=fits))
        trained.compile_default()
        _write_results(trained, shipped, settings, checkpoint, sizes)
        checkpoint.path.unlink()
    return trained


def folder_for(model: ModelLike) -> Path:
    """Return where `train` writes by default."""
    name = model.blueprint.builder if isinstance(model, SpatialModel) else model
    return Path("runs", Path(name if _is_builder(name) else zoo.info(name).name).name)


def _is_builder(model: ModelLike) -> bool:
    """A shipped model or a saved folder of the same name comes first."""
    if not isinstance(model, str) or model in zoo.list_models():
        return False
    return model in BUILDERS and not Path(model, RECORD_FILE).exists()


def _blueprint(model: ModelLike) -> Blueprint:
    if _is_builder(model):
        return Blueprint.placeholder(str(model))
    return (
        blueprint_of(zoo.info(model))
        if isinstance(model, str | Path)
        else as_model(model).blueprint.unshared()
    )


def _plain_arguments(blueprint: Blueprint) -> dict[str, Any]:
    """Less any backbone's config, whose layers' names differ from process to process."""
    arguments = blueprint.to_json()["arguments"]
    return {name: value for name, value in arguments.items() if not isinstance(value, dict)}


def _on_own_data(
    start: SpatialModel, settings: Settings
) -> tuple[SpatialModel, Iterable[Stage], dict[str, int]]:
    assert settings.data
    data = start.task.read(start, settings.data, settings)
    blueprint = start.blueprint.changed(**data.arguments)
    model = blueprint.build() if settings.from_scratch else start.rebuilt(blueprint)
    if settings.freeze is not None:
        if not hasattr(model, "backbone"):
            settings.refuse("A model with no backbone", "freeze")
        model.backbone.trainable = not settings.freeze
    sizes = {"training": data.training.count, "validation": data.validation.count}
    console.print(
        "{training:,} examples to train on, and {validation:,} to validate.".format(**sizes)
    )
    return model, [start.task.stage(model, data, settings)], sizes


def _run(
    stages: Iterable[Stage],
    checkpoint: Checkpoint,
    seed: int,
    callbacks: Sequence[keras.callbacks.Callback],
    devices: Devices,
    mixed_precision: bool,
) -> None:
    pending = iter(stages)
    for index in itertools.count():
        with devices.building(), precision(mixed_precision):  # a stage may build a model
            stage = next(pending, None)
        if stage is None:
            return
        if index == 0:  # only now has a recipe read its data, which may be refused
            console.print(devices.describe())
        if checkpoint.begin_stage():
            fit(stage, seed, checkpoint, callbacks, devices)


def _write_results(
    model: SpatialModel,
    shipped: zoo.Record | None,
    settings: Settings,
    checkpoint: Checkpoint,
    sizes: dict[str, int],
) -> None:
    out, data, history = settings.out, settings.data, checkpoint.history
    with staged_file(out / "history.csv") as staged, staged.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(history[-1]))
        writer.writeheader()
        writer.writerows(history)
    plots.save(plots.curves(history), out / "curves.png")
    if shipped:
        used = recipe(shipped.name)
        outputs = name_outputs(model, model.predict(used.golden_inputs(model), verbose=0))
        with staged_file(out / GOLDEN_FILE) as staged:
            np.savez_compressed(staged, allow_pickle=False, **outputs)
        scores = used.score(model, data)
        fields: dict[str, Any] = {
            "task": shipped.task,
            "data": shipped.data,
            "examples": {"test": scores.count},
            "downloads_backbone": shipped.downloads_backbone and is_published(model.backbone),
        }
        write(model, out, metrics=dict(scores), **fields)
    elif data:
        credit, kept = zoo.DataCredit(name=data.resolve().name), checkpoint.kept
        if kept is not history[-1]:
            console.print(f"Keeping the weights of step {kept['step']}, which validated best.")
        metrics = {name: value for name, value in kept.items() if name.startswith("val_")}
        fields = {"task": f"Trained on {credit.name}", "data": credit, "examples": sizes}
        write(model, out, metrics=metrics, **fields)


@contextmanager
def _output_folder(out: Path, devices: Devices) -> Iterator[Path]:
    """Even reading a weight needs every process, so all write, and the first one's files stay."""
    with claimed(out) if devices.process == 0 else tempfile.TemporaryDirectory() as folder:
        # Refuse before the work, not after it, a folder whose files the run would replace.
        if not (out / CHECKPOINT_FILE).exists() and any(out.glob("[!.]*")):
            raise FileExistsError(f"{out} is already in use. Choose a new or empty folder.")
        if devices.process and (out / CHECKPOINT_FILE).exists():
            shutil.copy(out / CHECKPOINT_FILE, folder)
        yield Path(folder)
