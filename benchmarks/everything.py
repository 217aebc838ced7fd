"""Times every layer, zoo model, reader and generator, and prints the tables of docs/timings.md.

python benchmarks/everything.py
python benchmarks/everything.py --only 'rn_*' --backends jax torch
python benchmarks/everything.py --mixed-precision    # on a GPU

Each timing has a process of its own. --out keeps the results, and --only and --parts
measure some of them again.
"""

import argparse
import fnmatch
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from readers import READERS, SOURCES
from subjects import LAYERS
from tables import tables

import keras_spatial as ks
from keras_spatial.files import staged_file

Job = tuple[str, str, Callable[[], dict[str, float]]]
"""Its part, the role that its figures are kept under, and what measures them."""

PARTS = ("keras", "baseline", "exported", "starting", "scaling", "waiting", "reading")
HERE = Path(__file__).resolve().parent
ONE_LAYER = """
import keras, numpy
keras.Sequential([keras.Input((8,)), keras.layers.Dense(8)]).predict(numpy.ones((1, 8)), verbose=0)
"""
FIRST_PREDICTION = """
import keras, numpy, sys, keras_spatial
model = keras_spatial.zoo.load(sys.argv[1])
ones = lambda x: numpy.ones([1, *(n or 64 for n in x.shape[1:])], x.dtype)
model.predict(keras.tree.map_structure(ones, model.input), verbose=0)
"""
SHELL = "import keras_spatial_shell as shell; shell.main()"
SHELL_INPUTS = {
    "relation_vqa": ["dot.png", "--question", "What shape is the red object?"],
    "relation_text_qa": ["story.txt", "--question", "Where is Mary?"],
    "coordconv_classifier": ["40,52"],
    "coordconv_renderer": ["40,52"],
    "coordconv_gan": ["1", "--out", "out.png"],
    "coordconv_vae": ["dot.png", "--out", "out.png"],
}
"""By builder, for those that take more than an image."""


def python(backend: str, *arguments: object, cwd: str | None = None) -> tuple[float, str]:
    """Return a process's seconds and its last line."""
    start = time.perf_counter()
    process = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env={**os.environ, "KERAS_BACKEND": backend},
        cwd=cwd,
        capture_output=True,
        text=True,
    )
    if process.returncode:
        sys.exit(f"{arguments} failed on {backend}:\n{process.stderr[-2000:]}")
    return time.perf_counter() - start, process.stdout.strip().rpartition("\n")[2]


def starting(backend: str, name: str) -> dict[str, float]:
    """The seconds of whole processes, from their start to a first prediction."""
    with tempfile.TemporaryDirectory() as folder:
        dot = np.zeros((64, 64), "uint8")
        dot[20, 30] = 255
        Image.fromarray(dot).save(Path(folder, "dot.png"))
        Path(folder, "story.txt").write_text("Mary went to the garden.")
        inputs = SHELL_INPUTS.get(ks.zoo.info(name).builder, ["dot.png"])
        return {
            "one layer": python(backend, "-c", ONE_LAYER)[0],
            "start": python(backend, "-c", FIRST_PREDICTION, name)[0],
            "shell": python(backend, "-c", SHELL, "predict", name, *inputs, cwd=folder)[0],
        }


def jobs(name: str, backends: list[str], flags: list[str]) -> Iterator[Job]:
    def script(backend: str, file: str, *arguments: str) -> Callable[[], dict[str, float]]:
        return lambda: json.loads(python(backend, HERE / file, name, *arguments)[1])

    if name in SOURCES:
        yield from (("waiting", x, script(x, "readers.py", "waiting")) for x in backends)
        for size in ("usual", "tenfold") if name in READERS else ():
            yield "reading", size, script(backends[0], "readers.py", size)
        return
    yield "baseline", "baseline", script("torch", "interfaces.py", "baseline", *flags)
    yield "exported", "exported", script("tensorflow", "interfaces.py", "exported")
    for backend in backends:
        yield "keras", backend, script(backend, "interfaces.py", "ours", *flags)
        if name not in LAYERS:
            yield "starting", backend, partial(starting, backend, name)
            yield "scaling", backend, script(backend, "interfaces.py", "scaling")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", default=["*"], help="patterns; none only prints")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--backends", nargs="+", default=["tensorflow", "jax", "torch"])
    parser.add_argument("--mixed-precision", action="store_true")
    parser.add_argument("--out", type=Path, default=Path("runs/timings.json"))
    options = parser.parse_args()

    flags = ["--mixed-precision"] if options.mixed_precision else []
    results = json.loads(options.out.read_bytes()) if options.out.exists() else {}
    names = [*LAYERS, *ks.zoo.list_models(), *SOURCES]
    for name in names:
        is_wanted = any(fnmatch.fnmatchcase(name, pattern) for pattern in options.only)
        for part, role, run in jobs(name, options.backends, flags):
            if is_wanted and part in options.parts:
                print(name, part, role, file=sys.stderr)
                results.setdefault(name, {}).setdefault(role, {}).update(run())
                with staged_file(options.out) as staged:
                    staged.write_text(json.dumps(results, indent=1))
    print(tables({name: results[name] for name in names if name in results}, options.backends))
