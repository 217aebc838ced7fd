"""The shell's commands parse arguments, call the library's verbs, and print.

Each imports what it needs when it runs, since `keras_spatial` takes seconds.
"""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer(
    help="Pretrained Keras 3 models that know where things are and how they relate.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_SIDES = (16, 4096)
_ARGUMENT = re.compile(
    r"`(data|out|flip|freeze|split|steps|batch_size|learning_rate|image_size|min_confidence|question(?=s))s?`"
)

Model = Annotated[
    str, typer.Argument(help="A name from `list`, a folder from `train`, or hf://USER/REPO.")
]
Data = Annotated[
    str | None,
    typer.Option(help="Your own data, in the form that the model's card gives, or tfds:NAME."),
]
Size = Annotated[str | None, typer.Option(help="To scale images to: a side, or WIDTHxHEIGHT.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Seed of all randomness.")]


def main() -> None:
    """Run a command. A user's mistake ends it with a message and the exit status 1."""
    try:
        app(prog_name="keras-spatial")
    except (ValueError, OSError, ModuleNotFoundError) as error:
        _say("Error: " + _ARGUMENT.sub(lambda x: f"--{x[1].replace('_', '-')}", str(error)))
        raise SystemExit(1) from None


@app.command("list")
def list_models(pattern: Annotated[str, typer.Argument(help="Such as 'rn_*'.")] = "*") -> None:
    """List the pretrained models."""
    from keras_spatial_zoo import catalogue

    records = [catalogue.info(name) for name in catalogue.list_models(pattern)]
    if not records:
        raise ValueError(f"No model matches '{pattern}'. Try: {', '.join(catalogue.list_models())}")
    _print_table([(r.name, f"{r.parameters:,} parameters", r.task) for r in records])


@app.command()
def info(model: Model) -> None:
    """Show a model's task, labels, scores, data and terms."""
    from keras_spatial_zoo import catalogue

    _print_table(list(catalogue.info(model).summary().items()))


@app.command()
def demo(
    model: Model,
    out: Annotated[Path | None, typer.Option(help="The image. Default: NAME_demo.png")] = None,
    seed: Seed = 0,
) -> None:
    """Show a model at work, and save an image of it."""
    ks = _library()
    _show(ks.demo(model, seed), out or Path(f"{Path(ks.zoo.info(model).name).name}_demo.png"))


@app.command()
def predict(
    model: Model,
    inputs: Annotated[list[str], typer.Argument(help="Image files or folders, for most models.")],
    question: Annotated[
        list[str] | None, typer.Option("--question", "-q", help="Repeat it to ask several.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Also draw the result in this file.")] = None,
    json: Annotated[
        Path | None, typer.Option(help="Also write the results: for a detector, as COCO.")
    ] = None,
    coco_ids: Annotated[
        Path | None, typer.Option(help="The COCO file whose ids a detector's --json is to use.")
    ] = None,
    image_size: Size = None,
    min_confidence: Annotated[
        float | None, typer.Option(min=0, max=1, help="Of a detector's boxes. Default: 0.5")
    ] = None,
) -> None:
    """Run a model on your own input."""
    given = [Path(name).expanduser().resolve() for name in inputs]
    if out and out.exists() and any(out.resolve().is_relative_to(path) for path in given):
        raise ValueError(f"{out} is one of the inputs. Give --out another name.")
    if json and json.exists():  # it may be the user's own annotations
        raise FileExistsError(f"{json} exists. Give --json a new name.")
    if coco_ids and not json:
        raise ValueError("--coco-ids goes with --json.")
    options = {"image_size": _parse_size(image_size), "min_confidence": min_confidence}
    found = _library().predict(model, inputs, questions=question or None, **options)
    if not (found.lines or out or json):
        raise ValueError("This model's result is an image. Name its file, as in --out result.png")
    if json:
        found.write_json(json, coco_ids)
        _say(f"Saved {json}")
    _show(found, out)


@app.command()
def train(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help="A model as for `predict`, or a builder's name.")],
    data: Data = None,
    out: Annotated[Path | None, typer.Option(help="The folder. Default: runs/NAME")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: the task's.")] = None,
    batch_size: Annotated[int | None, typer.Option(min=1, help="Default: the task's.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="Its peak.")] = None,
    flip: Annotated[bool | None, typer.Option(help="Mirror half of the images.")] = None,
    freeze: Annotated[bool | None, typer.Option(help="Leave the backbone as it is.")] = None,
    seed: Seed = 0,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Start untrained even with --data.")
    ] = False,
    image_size: Size = None,
    backbone: Annotated[
        str | None, typer.Option(help="dinov2_small or resnet18, for a builder's name.")
    ] = None,
    mixed_precision: Annotated[
        bool, typer.Option("--mixed-precision", help="Train in bfloat16, on hardware that has it.")
    ] = False,
    cpu_devices: Annotated[
        int, typer.Option(min=1, max=64, help="Split the CPU, to try a run on several devices.")
    ] = 1,
) -> None:
    """Train on --data, or without it run the recipe from scratch. Repeat to resume."""
    ks = _library()
    devices, out = ks.training.devices, out or ks.verbs.training.folder_for(model)
    if cpu_devices > 1:
        devices.split_cpu(cpu_devices)
    with devices.process_per_device([sys.executable, *sys.orig_argv[1:]], cpu_devices):
        options = {**context.params, "out": out, "image_size": _parse_size(image_size)}
        del options["cpu_devices"]
        if backbone is None:  # not every builder has one
            del options["backbone"]
        ks.train(**options)
    if devices.all_devices().process == 0:
        _print_metrics(ks.zoo.info(out).metrics)
        _say(f"Saved {out}")


@app.command()
def evaluate(
    model: Model,
    data: Data = None,
    split: Annotated[str | None, typer.Option(help="Default: test, or else val, or all.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="Draw a confusion matrix or precision-recall curves here.")
    ] = None,
    mistakes: Annotated[Path | None, typer.Option(help="Draw the worst mistakes here.")] = None,
) -> None:
    """Score a model on --data, or without it on its test set."""
    ks = _library()
    scores = ks.evaluate(model, data, split=split)
    _say(f"Scored {scores.count:,} examples.")
    if scores.by_class:
        rows = [(name, *map(_number, x.values())) for name, x in scores.by_class.items()]
        _print_table([("", *next(iter(scores.by_class.values()))), *rows])
        print()
    _print_metrics(scores)
    for path, plot in ((out, scores.plot), (mistakes, scores.plot_mistakes)):
        if path and plot:
            ks.plots.save(plot(), path)
        if path:
            _say(f"Saved {path}" if plot else "There is no mistake to show.")


@app.command()
def export(
    model: Model,
    path: Annotated[Path, typer.Argument(help="NAME.onnx, NAME.tflite, or a SavedModel folder.")],
    image_size: Annotated[str | None, typer.Option(help="Fix the size of its images.")] = None,
) -> None:
    """Write a model for use elsewhere, and check that it gives the same results."""
    ks = _library()
    writers = {".onnx": ks.export.to_onnx, ".tflite": ks.export.to_litert}
    if path.suffix.lower() not in (*writers, "") and not path.is_dir():
        raise ValueError(
            "Give a name that ends in .onnx or .tflite, or a folder name with no extension for a "
            f"SavedModel. Received: {path}"
        )
    try:
        with ks.training.progress.console.status("Exporting and checking"):
            write = writers.get(path.suffix.lower(), ks.export.to_saved_model)
            write(ks.zoo.load(model), path, image_size=_parse_size(image_size))
    except ks.export.ExportError as error:
        raise ValueError(error) from error
    _say(f"Saved {path}")


def _library() -> Any:
    try:
        import keras_spatial
    except (ModuleNotFoundError, ValueError) as error:
        if "KERAS_BACKEND" not in os.environ:
            raise
        raise ValueError(
            f"KERAS_BACKEND={os.environ['KERAS_BACKEND']} does not work ({error}). "
            "Use tensorflow, or jax or torch after `pip install jax` or `pip install torch`."
        ) from error
    return keras_spatial


def _parse_size(text: str | None) -> tuple[int, int] | None:
    """Return `(height, width)`."""
    if text is None:
        return None
    match = re.fullmatch(r"\s*(\d+)\s*(?:[xX×]\s*(\d+)\s*)?", text)
    if not match or not all(_SIDES[0] <= int(side) <= _SIDES[1] for side in match.groups(match[1])):
        raise ValueError(
            "--image-size must be like 320 or 640x480, with sides from {} to {}. ".format(*_SIDES)
            + f"Received: {text}"
        )
    return int(match[2] or match[1]), int(match[1])


def _show(predictions: Any, image: Path | None) -> None:
    for line in predictions.lines:
        print(line)
    if image:
        _library().plots.save(predictions.plot(), image)
        _say(f"Saved {image}")


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _print_metrics(metrics: dict[str, float]) -> None:
    _print_table([(name, _number(value)) for name, value in metrics.items()])


def _number(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.4f}"


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
