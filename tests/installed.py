"""A program that checks an installed copy with no extras.

Run it from an empty folder. Every model must load, run its demo and export, through the shell,
or say how to get its backbone offline.
With `--files`, it checks only that the copy has the checkout's files, and finds the models.
"""

import contextlib
import gc
import importlib.metadata
import io
import json
import subprocess
import sys
from pathlib import Path

import keras_spatial as ks
import keras_spatial_shell
import keras_spatial_zoo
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


def shipped_files(folder):
    kinds = ("*.py", "py.typed", "record.json", "model.weights.h5", "golden.npz", "README.md")
    return {file.relative_to(folder) for kind in kinds for file in folder.rglob(kind)}


gc.freeze()  # tracing makes millions of objects, and each collection would walk TensorFlow's too
gc.set_threshold(50_000)

checkout = Path(__file__).resolve().parents[1]
origin = json.loads(
    importlib.metadata.distribution("keras-spatial-zoo").read_text("direct_url.json")
)
is_editable = origin.get("dir_info", {}).get("editable", False)

for package, source in {
    ks: checkout / "keras_spatial",
    keras_spatial_shell: checkout / "keras_spatial_shell",
    keras_spatial_zoo: checkout / "zoo",
}.items():
    folder = Path(package.__file__).parent
    assert folder == source if is_editable else folder.is_relative_to(sys.prefix), folder
    assert not (differences := shipped_files(folder) ^ shipped_files(source)), differences

names = sorted(x.parent.name for x in checkout.glob("zoo/*/record.json"))
command = Path(sys.executable).with_name("keras-spatial")
listed = subprocess.run([command, "list"], capture_output=True, text=True, check=True).stdout
assert names and names == ks.zoo.list_models() == [x.split()[0] for x in listed.splitlines()]
for name in names:
    assert ks.recipe(name).settings.steps
assert Path(ks.__file__).with_name("py.typed").exists()
assert ks.predict("coordconv_classifier", "40,52")[0]["position"] == [40, 52]
print(f"The copy from {origin['url']} finds {len(names)} models.", flush=True)
if "--files" in sys.argv:
    sys.exit()

importlib.import_module("huggingface_hub")  # for `hf://`, with no extra
message = shell("evaluate", names[0], "--data", "tfds:two_shapes", fails=True)
assert f'pip install "keras-spatial-zoo[tfds] @ {origin["url"]}' in message, message

for name in names:
    if ks.zoo.info(name).downloads_backbone:
        message = shell("demo", name, fails=True)
        assert "KERAS_SPATIAL_BACKBONES" in message, message
        continue
    shell("demo", name)
    shell("export", name, f"{name}.onnx")
    shell("export", name, f"{name}_saved")
    for file in (f"{name}_demo.png", f"{name}.onnx", f"{name}_saved/saved_model.pb"):
        assert Path(file).stat().st_size
    print(f"{name} loads, runs its demo and exports.", flush=True)
