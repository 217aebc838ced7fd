import json
import subprocess
import sys
import textwrap

import numpy as np
import pytest
import renderers
from box_files import coco
from helpers import default_backend_only, run_python
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from keras_spatial.datasets import Scenes
from keras_spatial.datasets.mnist_scenes import scatter
from keras_spatial_zoo.faster_rcnn_mnist.digits import drawn_digits

NAME = "rn_sortofclevr"


@pytest.fixture
def scene(tmp_path):
    centres = np.array([[10, 10], [25, 12], [60, 60], [40, 40], [10, 60], [60, 10]])
    is_circle = [False, True, False, False, True, False]
    Image.fromarray(renderers.pillow(centres, is_circle, zoom=4)).save(tmp_path / "scene.jpg")


@pytest.mark.slow
def test_the_installed_command_is_quiet(tmp_path, monkeypatch):
    monkeypatch.delenv("XLA_FLAGS")  # compile as for a user

    def run(*arguments):
        command = [sys.executable, "-c", "import keras_spatial_shell as k; k.main()", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    demo = run("demo", NAME)
    assert (demo.returncode, demo.stderr) == (0, f"Saved {NAME}_demo.png\n")
    assert "What shape is closest to the" in demo.stdout
    assert (tmp_path / f"{NAME}_demo.png").exists()
    export = run("export", NAME, "rn.onnx")
    assert (export.returncode, export.stdout, export.stderr) == (0, "", "Saved rn.onnx\n")
    typo = run("info", "rn_sort")
    assert typo.returncode == 1
    assert typo.stderr.count("\n") == 1
    assert f"Did you mean '{NAME}'?" in typo.stderr


def test_list_and_info(shell):
    assert NAME in shell("list")
    assert "yes, no, square, circle, 1" in shell("info", NAME)


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["--help"], "evaluate"),
        (["train", "--help"], "Repeat to resume"),
        (["list"], NAME),
        (["info", NAME], "86,160"),
    ],
)
def test_help_list_and_info_import_neither_keras_nor_numpy(arguments, printed):
    code = """
        import atexit, sys, keras_spatial_shell
        atexit.register(lambda: print(*sys.modules))
        keras_spatial_shell.main()
    """
    *lines, modules = run_python(code, *arguments).splitlines()
    assert printed in "\n".join(lines)
    heavy = {"keras", "numpy", "tensorflow", "jax", "torch", "keras_spatial", "huggingface_hub"}
    assert "typer" in modules.split() and not heavy & set(modules.split())


def test_json_holds_any_models_results_and_only_a_detector_takes_coco_ids(shell, tmp_path):
    shell("predict", "coordconv_renderer", "40,52", "7,9", "--json", "found.json")
    results = json.loads((tmp_path / "found.json").read_bytes())
    assert [x["input"] for x in results] == ["40,52", "7,9"]
    square = np.zeros((64, 64), bool)
    square[48:57, 36:45] = True
    assert np.array_equal(np.array(results[0]["mask"]) > 0.5, square)

    predict = "predict", "coordconv_renderer", "1,2", "--coco-ids", "found.json"
    assert "goes with --json" in shell(*predict, fails=True)
    assert "Only a detector's" in shell(*predict, "--json", "new.json", fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["found.json"]


def test_coco_ids_give_results_that_pycocotools_scores(shell, tmp_path):
    images, targets = scatter(drawn_digits(), np.arange(10), 2, np.random.default_rng(0))
    files, annotations = {70: "b.png", 31: "a.png"}, []
    for (key, name), image, *found in zip(files.items(), images, *targets.values(), strict=True):
        Image.fromarray(image).save(tmp_path / name)
        for (x1, y1, x2, y2), digit in zip(*(x.tolist() for x in found), strict=True):
            annotations += [(key, 50 - digit, [x1, y1, x2 - x1, y2 - y1], 0)] * (digit >= 0)
    content = json.loads(coco(files, {50 - x: str(x) for x in range(10)}, *annotations))
    for key, annotation in enumerate(content["annotations"], 1):
        annotation |= {"id": key, "area": 1}
    (tmp_path / "truth.json").write_text(json.dumps({"info": {}, **content}))

    shell("predict", "faster_rcnn_mnist", ".", "--json", "found.json", "--coco-ids", "truth.json")

    truth = COCO("truth.json")
    scoring = COCOeval(truth, truth.loadRes("found.json"), "bbox")
    for step in (scoring.evaluate, scoring.accumulate, scoring.summarize):
        step()
    assert scoring.stats[1] == pytest.approx(1)  # mAP at IoU 0.5


def test_predict_on_a_users_file(shell, scene, tmp_path):
    questions = ["-q", "what shape is nearest to RED", "-q", "0,1,0,0,0,0,0,1,0,0,1"]
    lines = shell("predict", NAME, "scene.jpg", *questions, "--out", "why.png").splitlines()
    assert [line.split()[-2] for line in lines] == ["circle", "2"]
    assert (tmp_path / "why.png").exists()


def test_train_on_own_data_then_use_the_folder(shell, scene, tmp_path):
    # A rule that carries over to the held-out scenes, since they choose the weights.
    images, kinds = Scenes.random(40, seed=60).render(), np.arange(40) % 2
    questions, answers = np.outer(kinds, np.ones(11)), np.array(["$\\far{", "[near]"])[kinds]
    np.savez(tmp_path / "mine.npz", image=images, question=questions, answer=answers)
    assert "val_accuracy" in shell("train", NAME, "--data", "mine.npz", "--steps", "40")
    run = f"runs/{NAME}"
    assert (tmp_path / run / "curves.png").exists()
    assert "$\\far{, [near]" in shell("info", run)
    assert float(shell("evaluate", run, "--data", "mine.npz").split()[-1]) > 0.8
    answer = shell("predict", run, "scene.jpg", "-q", "1 " * 11, "--out", "a.png").split()[-2]
    assert answer == "[near]"
    assert "Give --data" in shell("evaluate", run, fails=True)
    assert "this model has others" in shell("demo", run, fails=True)
    assert "not among" in shell("evaluate", NAME, "--data", "mine.npz", fails=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["list", "zzz"], "No model matches"),
        (["info", "."], "has no record.json"),
        (["predict", NAME, "scene.jpg"], "--question"),
        (["predict", NAME, "gone.png", "-q", "Is red on the left?"], "gone.png does not exist"),
        (["predict", NAME, "scene.jpg", "-q", "Is red on the right?"], "Ask one of these"),
        (["predict", NAME, "scene.jpg", "-q", "1,0"], "11 numbers"),
        (["predict", NAME, "scene.jpg", "--out", "scene.jpg"], "one of the inputs"),
        (["train", NAME, "--data", "scene.jpg"], "scene.jpg cannot be read"),
        (["train", NAME, "--out", "."], "already in use"),
        (["export", NAME, "model.engine"], "ends in .onnx"),
        (["export", NAME, "scene.jpg/model.onnx"], "is a file"),
        (["demo", NAME, "--out", "demo.docx"], "docx"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_nothing(shell, scene, tmp_path, arguments, message):
    assert message in shell(*arguments, fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["scene.jpg"]


def launch(code, cwd):
    """Run code where the launcher would run a command."""
    program = "import os, keras_spatial_shell as k; k._hide_logs(); " + code
    return subprocess.run([sys.executable, "-c", program], cwd=cwd, capture_output=True, text=True)


def test_a_native_crash_shows_its_cause(tmp_path):
    logs = "os.write(2, b'Check failed: size > 0\\n')"
    assert launch(logs, tmp_path).stderr == ""
    crashed = launch(f"{logs}; os.abort()", tmp_path)
    assert crashed.returncode and crashed.stderr.startswith("Error: a framework crashed")
    assert "Check failed: size > 0" in crashed.stderr
    assert "memory" in launch("os.kill(os.getpid(), 9)", tmp_path).stderr


@default_backend_only
@pytest.mark.parametrize("room", [2000, 20_000])  # too little for a checkpoint, or for the weights
@pytest.mark.slow
def test_a_full_disk_gives_one_message(tmp_path, room):
    np.savez(tmp_path / "a.npz", centre=np.eye(2), pixel=[1, 64])
    code = f"""
        import resource, sys, keras_spatial_shell
        sys.dont_write_bytecode = True
        resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
        keras_spatial_shell.main()
    """
    train = ["train", "coordconv_classifier", "--data", "a.npz", "--steps", "1"]
    command = [sys.executable, "-c", textwrap.dedent(code), *train]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stderr.count("Error: ")) == (1, 1)
    assert "Traceback" not in run.stderr
