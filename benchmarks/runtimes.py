"""Runs every shipped model's exports on each runtime, and prints how far they are from `predict`.

npm install onnxruntime-web && python benchmarks/runtimes.py [MODEL ...]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime
from ai_edge_litert.interpreter import Interpreter

import keras_spatial as ks
from keras_spatial.export.signature import Arrays, name_outputs, named_inputs

_IN_NODE = """
const ort = require("onnxruntime-web"), fs = require("fs");
(async () => {
  const session = await ort.InferenceSession.create(fs.readFileSync(process.argv[1]));
  const feed = JSON.parse(fs.readFileSync(0)).map(([name, ...x]) => [name, new ort.Tensor(...x)]);
  const outputs = Object.entries(await session.run(Object.fromEntries(feed)));
  console.log(JSON.stringify(outputs.map(([name, x]) => [name, Array.from(x.data), x.dims])));
})();
"""


def on_onnx_runtime(stem: Path, feed: Arrays) -> Arrays:
    session = onnxruntime.InferenceSession(stem.with_suffix(".onnx"))
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, feed), strict=True))


def on_the_web(stem: Path, feed: Arrays) -> Arrays:
    tensors = [[name, x.dtype.name, x.ravel().tolist(), x.shape] for name, x in feed.items()]
    command = ["node", "-e", _IN_NODE, str(stem.with_suffix(".onnx"))]
    printed = subprocess.check_output(command, input=json.dumps(tensors), text=True)
    return {name: np.reshape(values, shape) for name, values, shape in json.loads(printed)}


def on_litert(stem: Path, feed: Arrays) -> Arrays:
    return Interpreter(str(stem.with_suffix(".tflite"))).get_signature_runner()(**feed)


def on_opencv(stem: Path, feed: Arrays) -> Arrays:
    network = cv2.dnn.readNetFromONNX(str(stem.with_suffix(".onnx")))
    for name, values in feed.items():
        network.setInput(values, name)
    names = [output.name for output in onnx.load(stem.with_suffix(".onnx")).graph.output]
    return dict(zip(names, network.forward(names), strict=True))


RUNTIMES = {
    "ONNX Runtime": on_onnx_runtime,
    "onnxruntime-web": on_the_web,
    "LiteRT": on_litert,
    "OpenCV DNN": on_opencv,
}


def export(model: Any, stem: Path, inputs: Any) -> Arrays:
    """Write both files, and return `inputs` as they take them."""
    ks.export.to_onnx(model, stem.with_suffix(".onnx"))
    ks.export.to_litert(model, stem.with_suffix(".tflite"))
    return {
        name: (inputs[name] if isinstance(inputs, dict) else inputs).astype(x.dtype)
        for name, x in named_inputs(model).items()
    }


def gap(runtime: Any, stem: Path, feed: Arrays, expected: Arrays) -> str:
    """The largest difference in any output, as a share of that output's largest value."""
    try:
        found = runtime(stem, feed)
    except Exception as error:
        print(error, file=sys.stderr)
        return "fails"
    return f"{max(abs(found[k] - x).max() / abs(x).max() for k, x in expected.items()):.0e}"


if __name__ == "__main__":
    print(f"| Model | {' | '.join(RUNTIMES)} | `Loop` |\n|{'---|' * (len(RUNTIMES) + 2)}")
    for name in sys.argv[1:] or ks.zoo.list_models():
        model = ks.zoo.load(name)
        inputs = ks.recipe(name).golden_inputs(model)
        expected = name_outputs(model, model.predict(inputs, verbose=0))
        with tempfile.TemporaryDirectory() as folder:
            feed = export(model, stem := Path(folder, name), inputs)
            cells = [gap(runtime, stem, feed, expected) for runtime in RUNTIMES.values()]
            loops = sum(x.op_type == "Loop" for x in onnx.load(f"{stem}.onnx").graph.node)
        print(f"| `{name}` | {' | '.join(cells)} | {loops or ''} |", flush=True)
