"""Fine-tunes `faster_rcnn_voc` on a folder, and then torchvision with three times the CPU time.

    python benchmarks/fine_tuning.py FOLDER

Both see the same training images at the same size and zoom, and are scored on the test split.
Needs torchvision.
"""

import argparse
import math
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torchvision.models import resnet18
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.ops import FrozenBatchNorm2d, MultiScaleRoIAlign
from torchvision_rcnn import Peer

import keras_spatial as ks
from keras_spatial.backbones.pretrained import SOURCES
from keras_spatial.datasets.boxes.batches import BoxBatches
from keras_spatial.training.feature_cache import FOLDER_VARIABLE

WIDTH, UNITS, BATCH_SIZE, LEARNING_RATE = 64, 256, 4, 1e-3


class ResNetPeer(Peer):
    """Suited to a CPU: bfloat16, a thin pyramid and head, few regions, and a frozen first stage."""

    def __init__(self, data: BoxBatches) -> None:
        trunk = resnet18(norm_layer=FrozenBatchNorm2d)
        file = hf_hub_download(SOURCES["resnet18"].repository, "model.safetensors")
        trunk.load_state_dict(load_file(file))
        for early in (trunk.conv1, trunk.layer1):
            early.requires_grad_(False)
        levels = {"layer2": "0", "layer3": "1", "layer4": "2"}
        sizes = tuple((side, round(1.4 * side)) for side in (16, 32, 64, 128))
        self.model = FasterRCNN(
            BackboneWithFPN(trunk, levels, [128, 256, 512], WIDTH),
            min_size=min(data.image_size),
            max_size=max(data.image_size),
            rpn_anchor_generator=AnchorGenerator(sizes, ((0.5, 1.0, 2.0),) * len(sizes)),
            rpn_pre_nms_top_n_train=300,
            rpn_pre_nms_top_n_test=300,
            rpn_post_nms_top_n_train=200,
            rpn_post_nms_top_n_test=200,
            box_batch_size_per_image=64,
            box_positive_fraction=0.5,
            box_roi_pool=MultiScaleRoIAlign([*levels.values()], 7, 2),
            box_head=TwoMLPHead(WIDTH * 7**2, UNITS),
            box_predictor=FastRCNNPredictor(UNITS, len(data.labels) + 1),
            box_score_thresh=0.005,
        ).to(memory_format=torch.channels_last)
        in_bfloat16 = torch.autocast("cpu", torch.bfloat16)(self.model.backbone.forward)
        self.model.backbone.forward = lambda x: {k: y.float() for k, y in in_bfloat16(x).items()}
        self.optimizer = torch.optim.AdamW(self.model.parameters(), weight_decay=0.05, fused=True)

    def fit(self, data: BoxBatches, seconds: float) -> None:
        """The rate warms up and decays by the clock, so the whole budget is used."""
        rng, start = np.random.default_rng(0), time.process_time()
        while (done := (time.process_time() - start) / seconds) < 1:
            rate = LEARNING_RATE * min(20 * done, (1 + math.cos(math.pi * done)) / 2)
            self.optimizer.param_groups[0]["lr"] = rate
            self.train_on_batch(*data.batch(rng.choice(data.rows, BATCH_SIZE), rng))

    def score(self, data: BoxBatches) -> dict[str, float]:
        found = [self.predict_on_batch(data.inputs_of(row[None])) for row in data.rows]
        padded = {key: np.stack([padded_to(100, x[key][0]) for x in found]) for key in found[0]}
        return ks.datasets.score_detections(data.targets(), data.in_order(padded, data.rows))


def padded_to(length: int, rows: np.ndarray) -> np.ndarray:
    return np.concatenate([rows, np.full((length - len(rows), *rows.shape[1:]), -1, rows.dtype)])


def ours(folder: Path) -> float:
    """Print the scores, and return the CPU seconds of all of `train`, from an empty cache."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ[FOLDER_VARIABLE], start = scratch, time.process_time()
        model = ks.train("faster_rcnn_voc", folder, Path(scratch, "run"))
        seconds = time.process_time() - start
        print(f"Ours, {seconds:.0f} s:", dict(ks.evaluate(model, folder)))
    return seconds


def theirs(folder: Path, seconds: float) -> None:
    torch.manual_seed(0)
    start = ks.zoo.load("faster_rcnn_voc", pretrained=False)
    data = start.task.read(start, folder, start.task.settings_for(start.blueprint)).training
    peer = ResNetPeer(data)
    peer.fit(data, seconds)
    test = ks.datasets.read_boxes(folder, data.image_size, split="test").relabelled(data.labels)
    print(f"torchvision, {seconds:.0f} s:", peer.score(test))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, help="Run only torchvision, for this CPU time.")
    options = parser.parse_args()
    theirs(options.folder, options.seconds or 3 * ours(options.folder))
