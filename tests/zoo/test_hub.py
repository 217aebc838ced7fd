"""The real client, against a server on loopback that answers as the Hub does."""

import hashlib
import http.server
import json
import threading
import time

import huggingface_hub
import keras
import numpy as np
import pytest
from helpers import assert_close, default_backend_only
from huggingface_hub import constants

import keras_spatial as ks

pytestmark = default_backend_only
ADDRESS = "hf://someone/places"
POSITIONS = np.array([[3.0, 40.0], [20.0, 9.0]], "float32")


class Repository(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        _, user, repo, verb, revision, name = [*self.path.split("/"), *[""] * 5][:6]
        folder = self.server.folder
        commit = hashlib.sha1(b"".join(x.read_bytes() for x in sorted(folder.iterdir())))
        missing = {
            "RepoNotFound": (user, repo, verb) != ("someone", "places", "resolve"),
            "RevisionNotFound": revision not in ("main", "v1", commit.hexdigest()),
            "EntryNotFound": not (folder / name).is_file(),
        }
        error = next((code for code, is_so in missing.items() if is_so), None)
        content = b"" if error else (folder / name).read_bytes()
        self.send_response(404 if error else 200)
        self.send_header(
            *(("X-Error-Code", error) if error else ("X-Repo-Commit", commit.hexdigest()))
        )
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return name, content

    def do_GET(self):
        name, content = self.do_HEAD()
        self.server.sent += [name] * bool(content)
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Repository)
    server.folder, server.sent = tmp_path / "places", []
    server.model = ks.zoo.load("coordconv_renderer")
    ks.zoo.save(server.model, server.folder, task="Draws: a square\n---\nlicense: none")
    endpoint = f"http://127.0.0.1:{server.server_port}"
    # What HF_ENDPOINT and HF_HOME set, had they been set before the import.
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HF_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def edit_record(folder, **changes):
    record = json.loads((folder / "record.json").read_text())
    (folder / "record.json").write_text(json.dumps({**record, **changes}))


def test_the_hubs_client_reads_the_card_and_users_text_stays_out_of_its_header(hub):
    card = huggingface_hub.ModelCard.load(hub.folder / "README.md")
    assert card.data.to_dict() == {
        "library_name": "keras-spatial",
        "pipeline_tag": "other",
        "tags": ["keras", "coordconv_renderer"],
    }
    assert "| Task | Draws: a square --- license: none |" in card.text


def test_a_model_is_fetched_once_and_then_opens_offline(hub, shell, monkeypatch):
    assert "coordconv_renderer" in shell("info", ADDRESS)
    assert hub.sent == ["record.json"]
    assert_close(ks.zoo.load(ADDRESS)(POSITIONS), hub.model(POSITIONS), 1e-6)
    assert "40,52" in shell("predict", f"{ADDRESS}@v1", "40,52")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert_close(ks.zoo.load(ADDRESS)(POSITIONS), hub.model(POSITIONS), 1e-6)
    assert hub.sent == ["record.json", "model.weights.h5"]


def test_a_damaged_cache_is_fetched_again(hub, tmp_path):
    ks.zoo.load(ADDRESS)
    (cached,) = (tmp_path / "cache").glob("*/snapshots/*/model.weights.h5")
    cached.write_bytes(cached.read_bytes()[:100])
    assert_close(ks.zoo.load(ADDRESS)(POSITIONS), hub.model(POSITIONS), 1e-6)
    assert hub.sent.count("model.weights.h5") == 2


def test_weights_that_do_not_match_their_record_are_refused_and_not_kept(hub, tmp_path):
    edit_record(hub.folder, sha256="0" * 64)
    with pytest.raises(ValueError, match=r"model\.weights\.h5 from hf://someone/places is damaged"):
        ks.zoo.load(ADDRESS)
    assert not list((tmp_path / "cache").glob("*/snapshots/*/model.weights.h5"))


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("hf://places", "hf://USER/REPO"),
        ("hf://someone/other", "record.json could not be fetched from hf://someone/other"),
        (f"{ADDRESS}@v2", "Revision Not Found"),
    ],
)
def test_a_wrong_address_gets_a_message(hub, shell, address, message):
    assert message in shell("info", address, fails=True)


@pytest.mark.parametrize(
    ("module", "class_name", "config"),
    [
        ("collections", "OrderedDict", {}),
        ("keras.layers", "Lambda", {"function": "relu"}),
        ("keras.layers", "TFSMLayer", {"filepath": "elsewhere"}),
        ("keras.src.layers.core.lambda_layer", "Lambda", {"function": "relu"}),
        ("keras.utils", "function", "get_file"),
        ("keras.callbacks", "CSVLogger", {"filename": "log.csv"}),
        ("my_layers", "Unregistered", {}),
        (None, "__lambda__", {"value": ""}),
    ],
)
def test_a_record_that_names_anything_unknown_is_refused(hub, module, class_name, config):
    backbone = keras.saving.serialize_keras_object(keras.Sequential([keras.layers.Conv2D(4, 1)]))
    backbone["config"]["layers"].append(
        {"module": module, "class_name": class_name, "config": config}
    )
    edit_record(
        hub.folder, builder="cgc_resnet", labels=["a", "b"], arguments={"backbone": backbone}
    )
    with pytest.raises(ValueError, match=f"may name only.*{module}"):
        ks.zoo.load(ADDRESS)


def test_a_backbone_of_keras_layers_operations_and_registered_classes_is_accepted(hub):
    image = keras.Input((None, None, 3))
    x = keras.layers.Conv2D(4, 1, activation="gelu", kernel_regularizer="l2")(image / 255)
    backbone = keras.Model(image, ks.layers.CoordConv(4, 1)(x)[:, ::2, ::2, ...])
    backbone.compile("adam", "mse")
    model = ks.models.cgc_resnet(num_classes=2, backbone=backbone)
    ks.zoo.save(model, hub.folder)
    images = np.full((1, 8, 8, 3), 99, "float32")
    assert_close(ks.zoo.load(ADDRESS)(images), model(images), 1e-6)


def test_a_dropped_connection_gets_one_message(hub, shell, monkeypatch):
    monkeypatch.setattr(Repository, "do_GET", Repository.do_HEAD)  # promises bytes, and sends none
    monkeypatch.setattr(time, "sleep", lambda _: None)
    assert "record.json could not be fetched" in shell("info", ADDRESS, fails=True)
