"""The peer: torchvision's Faster R-CNN, with the layers, anchors and proposals of one of ours."""

import itertools

import keras
import numpy as np
import torch
from torch import nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor
from torchvision.ops import MultiScaleRoIAlign

WIDTH, POOL, UNITS = 48, 5, (256, 128)


def block(inputs: int, outputs: int, stride: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Backbone(nn.Module):
    out_channels = WIDTH

    def __init__(self) -> None:
        super().__init__()
        widths = [WIDTH // 3, WIDTH, 2 * WIDTH, 2 * WIDTH]
        self.stem = block(3, widths[0], 2)
        self.stages = nn.ModuleList(
            nn.Sequential(block(before, width, 2), block(width, width, 1))
            for before, width in itertools.pairwise(widths)
        )
        self.laterals = nn.ModuleList(nn.Conv2d(width, WIDTH, 1) for width in widths[1:])

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        x, levels = self.stem(images), []
        for stage, lateral in zip(self.stages, self.laterals, strict=True):
            levels.append(lateral(x := stage(x)))
        x = levels.pop()
        while levels:
            x = levels.pop() + nn.functional.interpolate(x, scale_factor=2)
        return x


class Peer:
    """Has the Keras methods that the benchmark calls."""

    def __init__(self, ours: keras.Model, side: int, proposals: int) -> None:
        sizes, ratios = (
            keras.ops.convert_to_numpy(x).tolist() for x in ours.anchors.sizes_and_ratios()
        )
        hidden = [nn.Linear(WIDTH * POOL**2, UNITS[0]), nn.ReLU(), nn.Linear(*UNITS), nn.ReLU()]
        self.model = FasterRCNN(
            Backbone(),
            min_size=side,
            max_size=side,
            image_mean=[0, 0, 0],
            image_std=[1, 1, 1],
            rpn_anchor_generator=AnchorGenerator((tuple(sizes),), (tuple(ratios),)),
            rpn_pre_nms_top_n_train=3 * proposals,
            rpn_pre_nms_top_n_test=3 * proposals,
            rpn_post_nms_top_n_train=proposals,
            rpn_post_nms_top_n_test=proposals,
            box_batch_size_per_image=proposals,
            box_positive_fraction=1.0,  # ours trains on all of its proposals too
            box_roi_pool=MultiScaleRoIAlign(["0"], POOL, 2),
            box_head=nn.Sequential(nn.Flatten(), *hidden),
            box_predictor=FastRCNNPredictor(UNITS[1], len(ours.labels) + 1),
        )
        self.optimizer = torch.optim.AdamW(self.model.parameters(), 1e-3, weight_decay=0.05)

    def train_on_batch(self, images: np.ndarray, targets: dict[str, np.ndarray]) -> None:
        truth = [
            {
                "boxes": torch.tensor(boxes[labels >= 0]),
                "labels": torch.tensor(labels[labels >= 0] + 1).long(),
            }
            for boxes, labels in zip(targets["boxes"], targets["labels"], strict=True)
        ]
        self.optimizer.zero_grad()
        sum(self.model.train()(_tensors(images), truth).values()).backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 5.0)
        self.optimizer.step()

    @torch.inference_mode()
    def predict_on_batch(self, images: np.ndarray) -> dict[str, np.ndarray]:
        found = self.model.eval()(_tensors(images))

        def padded(key: str) -> np.ndarray:
            return nn.utils.rnn.pad_sequence([x[key] for x in found], batch_first=True).numpy()

        return {
            "boxes": padded("boxes"),
            "labels": padded("labels") - 1,
            "confidence": padded("scores"),
        }


def _tensors(images: np.ndarray) -> list[torch.Tensor]:
    return list(torch.from_numpy(images).permute(0, 3, 1, 2) / 255)
