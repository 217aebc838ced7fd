"""A program that checks an installed copy with no extras.

Run it from an empty folder. Every model must load, run its demo and export, through the shell.
"""

import contextlib
import gc
import importlib.metadata
import io
import json
import sys
from pathlib import Path

import keras_spatial as ks
from keras_spatial_shell import commands


def shell(*arguments, fails=False):
    sys.argv = ["keras-spatial", *arguments]
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()) as log,
    ):
        try:
            commands.main()
        except SystemExit as stop:
            assert bool(stop.code) == fails, log.getvalue()
    return log.getvalue()


gc.freeze()  # tracing makes millions of objects, and each collection would walk TensorFlow's too
gc.set_threshold(50_000)

package, checkout = Path(ks.__file__).parent, Path(__file__).resolve().parents[1]
assert package.is_relative_to(sys.prefix) and not package.is_relative_to(checkout)
assert (package / "py.typed").exists()
assert Path(sys.executable).with_name("keras-spatial").exists()
names = ks.zoo.list_models()
assert names == sorted(x.parent.name for x in checkout.glob("keras_spatial/zoo/*/record.json"))

origin = importlib.metadata.distribution("keras-spatial-zoo").read_text("direct_url.json")
for extra, arguments in {
    "hub": ["info", "hf://user/repo"],
    "tfds": ["evaluate", names[0], "--data", "tfds:two_shapes"],
}.items():
    message = shell(*arguments, fails=True)
    assert f'pip install "keras-spatial-zoo[{extra}] @ ' in message, message
    assert json.loads(origin)["url"] in message

for name in names:
    shell("demo", name)
    shell("export", name, f"{name}.onnx")
    shell("export", name, f"{name}_saved")
    for file in (f"{name}_demo.png", f"{name}.onnx", f"{name}_saved/saved_model.pb"):
        assert Path(file).stat().st_size
    print(f"{name} loads, runs its demo and exports.", flush=True)
