"""Writes a file on the TensorFlow backend, and runs what it wrote.

Other backends run this module as a program: `python -m keras_spatial.export.writers JOB_FOLDER`.
"""

import importlib
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_spatial.common import Tensor
from keras_spatial.export.signature import (
    Arrays,
    name_outputs,
    named_inputs,
    pack_inputs,
)
from keras_spatial.export.slicing import plain_slices
from keras_spatial.ops.portable import portable_graph

Run = Callable[[Arrays], Arrays]

_ONNX_OPSET = 18


def write_and_run(
    model: keras.Model, kind: str, path: Path, samples: list[Arrays], metadata: dict[str, Any]
) -> list[Arrays]:
    """Write the model as `"onnx"`, `"litert"` or `"saved_model"`, and return the file's outputs."""
    if kind == "saved_model":
        run = _write_saved_model(model, path)
    else:
        with portable_graph():
            run = (
                _write_onnx(model, path, metadata) if kind == "onnx" else _write_litert(model, path)
            )
    return [run(sample) for sample in samples]


def _write_onnx(model: keras.Model, path: Path, metadata: dict[str, Any]) -> Run:
    import onnx
    import onnxruntime
    import tf2onnx
    from tf2onnx.handler import tf_op

    serve, specs = _serving_function(model)
    tf_op("Erfc")(_Erfc)
    proto, _ = tf2onnx.convert.from_function(tf.function(serve), specs, opset=_ONNX_OPSET)
    for value in (*proto.graph.input, *proto.graph.output):
        for batch_axis in value.type.tensor_type.shape.dim[:1]:
            batch_axis.dim_param = "batch"
    onnx.helper.set_model_props(proto, {name: json.dumps(x) for name, x in metadata.items()})
    path.write_bytes(proto.SerializeToString())

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda sample: dict(zip(names, session.run(names, sample), strict=True))


class _Erfc:
    """Tells tf2onnx to write `1 - erf(x)`. TensorFlow's GELU uses it, and ONNX has only `Erf`."""

    @classmethod
    def version_9(cls, graph: Any, node: Any, **_: Any) -> None:
        one = graph.make_const(f"{node.name}/one", np.ones((), "float32"))
        erf = graph.make_node("Erf", node.input[:])
        node.type = "Sub"
        graph.replace_inputs(node, [*one.output, *erf.output])


def _write_litert(model: keras.Model, path: Path) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        with plain_slices():
            _archive(model, scratch)
        converter = tf.lite.TFLiteConverter.from_saved_model(scratch, ["serving_default"])
        path.write_bytes(converter.convert())
    runner = tf.lite.Interpreter(model_content=path.read_bytes()).get_signature_runner()
    return lambda sample: runner(**sample)


def _archive(model: keras.Model, folder: str) -> None:
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", *_serving_function(model))
    archive.write_out(folder, verbose=False)


def _write_saved_model(model: keras.Model, path: Path) -> Run:
    _archive(model, str(path))
    loaded = tf.saved_model.load(str(path))

    def run(sample: Arrays) -> Arrays:
        tensors = {name: tf.constant(value) for name, value in sample.items()}
        outputs = loaded.signatures["serving_default"](**tensors)
        return {name: value.numpy() for name, value in outputs.items()}

    return run


def _serving_function(model: keras.Model) -> tuple[Callable[..., Any], list[tf.TensorSpec]]:
    inputs = named_inputs(model)

    def serve(*tensors: Tensor) -> dict[str, Tensor]:
        packed = pack_inputs(model, dict(zip(inputs, tensors, strict=True)))
        return name_outputs(model, model(packed, training=False))

    return serve, [tf.TensorSpec((None, *x.shape[1:]), x.dtype, name) for name, x in inputs.items()]


def _run_job(folder: Path) -> None:
    job = json.loads((folder / "job.json").read_bytes())
    try:
        for module in job["modules"]:
            importlib.import_module(module)
        model = keras.saving.load_model(folder / "model.keras", compile=False)
        samples = [dict(np.load(folder / name)) for name in job["samples"]]
        results = write_and_run(model, job["kind"], Path(job["path"]), samples, job["metadata"])
    except Exception as error:
        (folder / "error.txt").write_text(str(error), encoding="utf-8")
        raise
    for name, outputs in zip(job["samples"], results, strict=True):
        np.savez(folder / name, allow_pickle=False, **outputs)


if __name__ == "__main__":
    _run_job(Path(sys.argv[1]))
