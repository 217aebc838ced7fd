"""Training on several devices and in several processes, all on this machine's CPU and loopback."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import two_hosts
from helpers import BACKEND, assert_close
from PIL import Image
from two_devices import CASES

import keras_spatial as ks
from keras_spatial.models.blueprint import BUILDERS

HERE = Path(__file__).parent
COMMAND = [sys.executable, "-c", "import keras_spatial_shell as k; k.main()"]
TRAIN = ["train", "tiny", "--data", "images", "--steps", 4, "--out", "run"]


def start(command, cwd, **environment):
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    environment = {**os.environ, "KERAS_BACKEND": BACKEND, **loopback, **environment}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*map(str, command)], cwd=cwd, env=environment, text=True, **pipes)


def finish(*processes):
    try:
        outputs = [process.communicate(timeout=600) for process in processes]
    finally:
        for process in processes:
            process.kill()
    for process, (_, errors) in zip(processes, outputs, strict=True):
        assert process.returncode == 0, errors[-3000:]
    return outputs


def host_variables():
    """Each process's variables, as in docs/devices.md."""
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        addresses = [f"127.0.0.1:{server.getsockname()[1]}" for server in (one, two)]
    if BACKEND == "tensorflow":
        tasks = [{"type": "worker", "index": index} for index in range(2)]
        return [
            {"TF_CONFIG": json.dumps({"cluster": {"worker": addresses}, "task": x})} for x in tasks
        ]
    return [
        {
            "KERAS_DISTRIBUTION_JOB_ADDRESSES": addresses[0],
            "KERAS_DISTRIBUTION_NUM_PROCESSES": "2",
            "KERAS_DISTRIBUTION_PROCESS_ID": str(index),
            "JAX_COORDINATOR_BIND_ADDRESS": addresses[0],
        }
        for index in range(2)
    ]


@pytest.fixture
def images(tmp_path):
    """Ten images in two classes, and a small classifier of them."""
    rng = np.random.default_rng(0)
    for index in range(10):
        file = tmp_path / "images" / "ab"[index % 2] / f"{index}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype="uint8")).save(file)
    ks.zoo.save(two_hosts.classifier(), tmp_path / "tiny")
    return tmp_path / "images"


def assert_same_as_on_one_device(folder, images):
    alone = folder.with_name("alone")
    ks.train(folder.with_name("tiny"), images, alone, steps=4)
    assert ks.zoo.info(folder).metrics == pytest.approx(ks.zoo.info(alone).metrics, rel=1e-3)
    assert {x.name for x in folder.iterdir()} == {x.name for x in alone.iterdir()}
    for one, two in zip(*(ks.zoo.load(x).get_weights() for x in (alone, folder)), strict=True):
        assert_close(two, one, 1e-5)


def test_every_builder_has_a_case():
    assert {name.partition("/")[0] for name in CASES} == set(BUILDERS)


@pytest.mark.slow
def test_a_step_on_two_devices_is_a_step_on_one(tmp_path):
    ((printed, _),) = finish(start([sys.executable, HERE / "two_devices.py", *CASES], tmp_path))
    gaps = dict(json.loads(line) for line in printed.splitlines() if line.startswith('["'))
    assert gaps.keys() == CASES.keys()
    for name, gap in gaps.items():
        assert max(gap["loss"], gap["optimizer"]) < 1e-4, name
        assert gap["weights"] < 1e-2, name  # Adam magnifies the rounding of a gradient near 0


@pytest.mark.slow
def test_the_shell_trains_on_all_local_devices(tmp_path, images):
    ((_, progress),) = finish(start([*COMMAND, *TRAIN, "--cpu-devices", 2], tmp_path))
    assert progress.count("Training on 2 devices.") == 1
    assert_same_as_on_one_device(tmp_path / "run", images)


@pytest.mark.slow
def test_two_processes_share_a_reader_and_a_run(tmp_path, images, monkeypatch):
    command = [sys.executable, HERE / "two_hosts.py", *TRAIN]
    outputs = finish(*(start(command, tmp_path, **variables) for variables in host_variables()))

    monkeypatch.chdir(tmp_path)
    expected = two_hosts.fit(two_hosts.classifier())
    for process in range(2):
        weights = np.load(f"weights{process}.npz").values()
        for actual, wanted in zip(weights, expected, strict=True):
            assert_close(actual, wanted, 1e-5)
    if BACKEND != "tensorflow":  # where each reads whole batches, and keeps its part
        first, second = (json.loads(re.search(r"\[\[.*\]\]", out)[0])[-3:] for out, _ in outputs)
        assert [len(rows) for rows in first] == [len(rows) for rows in second] == [2, 2, 1]
        assert sorted(row for rows in first + second for row in rows) == list(range(10))
    assert ["val_accuracy" in out for out, _ in outputs] == [True, False]
    assert_same_as_on_one_device(tmp_path / "run", images)
