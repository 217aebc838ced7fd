"""The shell's verbs: thin calls of `zoo`, `export` and the recipes, the same for every model."""

import contextlib
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from keras_spatial import export, plots, recipes, zoo
from keras_spatial.datasets.tfds.unpacking import TFDSSet
from keras_spatial.extras import MissingExtraError
from keras_spatial.recipes.progress import console
from keras_spatial.training import devices

app = typer.Typer(
    help="Pretrained Keras 3 models that know where things are and how they relate.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_SIDES = (16, 4096)

Model = Annotated[
    str, typer.Argument(help="A name from `list`, a folder from `train`, or hf://USER/REPO.")
]
Data = Annotated[
    str | None,
    typer.Option(help="Your own data, in the form that the model's card gives, or tfds:NAME."),
]
Size = Annotated[str | None, typer.Option(help="To scale pictures to: a side, or WIDTHxHEIGHT.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Seed of all randomness.")]


def main() -> None:
    """Run a command. A user's mistake ends it with a message and the exit status 1."""
    try:
        app(prog_name="keras-spatial")
    except (ValueError, OSError, export.ExportError, MissingExtraError) as error:
        console.quiet = False
        console.print(f"Error: {error}")
        raise SystemExit(1) from None


@app.command("list")
def list_models(pattern: Annotated[str, typer.Argument(help="Such as 'rn_*'.")] = "*") -> None:
    """List the pretrained models."""
    records = [zoo.info(name) for name in zoo.list_models(pattern)]
    if not records:
        raise ValueError(f"No model matches '{pattern}'. Try: {', '.join(zoo.list_models())}")
    _print_table([(r.name, f"{r.parameters:,} weights", r.task) for r in records])


@app.command()
def info(model: Model) -> None:
    """Show a model's task, labels, scores, data and terms."""
    _print_table(list(zoo.info(model).summary().items()))


@app.command()
def demo(
    model: Model,
    out: Annotated[Path | None, typer.Option(help="The picture. Default: NAME_demo.png")] = None,
    seed: Seed = 0,
) -> None:
    """Show a model at work, and save a picture of it."""
    record = zoo.info(model)
    report = recipes.find_recipe(record).demo(zoo.load(model), seed)
    _show(report, out or Path(f"{Path(record.name).name}_demo.png"))


@app.command()
def predict(
    model: Model,
    inputs: Annotated[list[str], typer.Argument(help="Picture files, for most models.")],
    question: Annotated[
        list[str] | None, typer.Option("--question", "-q", help="Repeat it to ask several.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Also draw the result in this file.")] = None,
    json: Annotated[
        Path | None, typer.Option(help="Write a detector's boxes as COCO JSON.")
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
    recipe = recipes.find_recipe(zoo.info(model))
    if image_size and not recipe.takes_image_size:
        raise ValueError(f"'{model}' takes no --image-size.")
    if (json or min_confidence is not None) and not recipe.finds_boxes:
        raise ValueError("Only a detector takes --json and --min-confidence.")
    query = recipes.Query(inputs, question or (), _parse_size(image_size), min_confidence)
    report = recipe.predict(zoo.load(model), query)
    if not report.lines and not out:
        raise ValueError("This model's result is a picture. Name its file, as in --out result.png")
    if json and report.write_json:
        report.write_json(json)
        console.print(f"Saved {json}")
    _show(report, out)


@app.command()
def train(
    model: Model,
    data: Data = None,
    out: Annotated[Path | None, typer.Option(help="The folder. Default: runs/NAME")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: the recipe's.")] = None,
    seed: Seed = 0,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Start untrained even with --data.")
    ] = False,
    image_size: Size = None,
    mixed_precision: Annotated[
        bool, typer.Option("--mixed-precision", help="Train in bfloat16, on hardware that has it.")
    ] = False,
    cpu_devices: Annotated[
        int, typer.Option(min=1, max=64, help="Split the CPU, to try a run on several devices.")
    ] = 1,
) -> None:
    """Train on --data, or without it run the recipe from scratch. Repeat to resume."""
    if cpu_devices > 1:
        devices.split_cpu(cpu_devices)
    is_first = devices.all_devices().process == 0  # before TFDS starts TensorFlow
    console.quiet = not is_first
    out = out or Path("runs", Path(zoo.info(model).name).name)
    size = _parse_size(image_size)
    run = recipes.Run(
        model, out, _find_data(data, "train"), steps, seed, from_scratch, size, mixed_precision
    )
    with devices.process_per_device([sys.executable, *sys.orig_argv[1:]], cpu_devices):
        record = recipes.train(run)
    if is_first:
        _print_metrics(record.metrics)
    console.print(f"Saved {out}")


@app.command()
def evaluate(model: Model, data: Data = None) -> None:
    """Score a model on --data, or without it on its test set."""
    record = zoo.info(model)
    if data is None and record.data not in [zoo.info(name).data for name in zoo.list_models()]:
        raise ValueError(f"{model} was trained on other data than its recipe's. Give --data.")
    _print_metrics(recipes.find_recipe(record).evaluate(zoo.load(model), _find_data(data)))


@app.command("export")
def export_model(
    model: Model,
    path: Annotated[Path, typer.Argument(help="NAME.onnx, or a SavedModel folder.")],
) -> None:
    """Write a model for use elsewhere, and check that it gives the same results."""
    writers = {".onnx": export.to_onnx, "": export.to_saved_model}
    if path.suffix.lower() not in writers and not path.is_dir():
        raise ValueError(
            "Give a name that ends in .onnx, or a folder name with no extension for a SavedModel. "
            f"Received: {path}"
        )
    with console.status("Exporting and checking"):
        writers.get(path.suffix.lower(), export.to_saved_model)(zoo.load(model), path)
    console.print(f"Saved {path}")


def _find_data(text: str | None, split: str | None = None) -> Path | None:
    """Return `--data` as a path. `split` is for a `tfds:NAME` with no `@SPLIT` after it."""
    if text is None or not text.startswith("tfds:"):
        return None if text is None else Path(text)
    name, _, named_split = text.removeprefix("tfds:").partition("@")
    with contextlib.redirect_stdout(sys.stderr):  # where TFDS reports its download
        data = TFDSSet(name)
    split = named_split or split or data.split_to_score()
    with console.status("Unpacking"):
        console.print(f"Reading the split '{split}' of {data.info.full_name}.")
        return data.unpacked(split)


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


def _show(report: recipes.Report, picture: Path | None) -> None:
    for line in report.lines:
        print(line)
    if picture:
        plots.save(report.draw(), picture)
        console.print(f"Saved {picture}")


def _print_metrics(metrics: dict[str, float]) -> None:
    _print_table([(name, f"{value:.4f}") for name, value in metrics.items()])


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    table = Table.grid(padding=(0, 2))
    for column in range(len(rows[0])):
        table.add_column(no_wrap=column < len(rows[0]) - 1, overflow="fold")
    for row in rows:
        table.add_row(*row)
    output = Console(markup=False, highlight=False, emoji=False)
    if not output.is_terminal:
        output.width = 200
    output.print(table)
