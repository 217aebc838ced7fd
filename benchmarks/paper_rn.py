"""The baseline: the paper's Relation Network in plain torch, with every pair concatenated."""

import itertools

import torch
from torch import nn


class PaperRelationNetwork(nn.Module):
    """Four blocks of 24 channels, the 5×5 cells as objects, all 625 pairs, a `g` of 4 layers."""

    def __init__(self, width: int = 256) -> None:
        super().__init__()
        self.trunk = nn.Sequential()
        for channels in (3, 24, 24, 24):
            self.trunk.extend([nn.Conv2d(channels, 24, 3, 2, 1), nn.ReLU(), nn.BatchNorm2d(24)])
        self.g = mlp(2 * 26 + 11, *[width] * 4)
        self.f = nn.Sequential(mlp(width, 256, 256), nn.Linear(256, 10))
        self.positions = nn.Buffer(torch.cartesian_prod(*[torch.linspace(-1, 1, 5)] * 2))

    def forward(self, image: torch.Tensor, question: torch.Tensor) -> torch.Tensor:
        cells = self.trunk(image / 255).flatten(2).transpose(1, 2)
        objects = torch.cat([cells, self.positions.expand(len(cells), -1, -1)], dim=-1)
        return self.f(self.g(all_pairs(objects, question)).sum(dim=(1, 2)))


def mlp(*widths: int) -> nn.Sequential:
    layers = nn.Sequential()
    for before, after in itertools.pairwise(widths):
        layers.extend([nn.Linear(before, after), nn.ReLU(inplace=True)])
    return layers


def all_pairs(objects: torch.Tensor, question: torch.Tensor) -> torch.Tensor:
    table = (-1, objects.shape[1], objects.shape[1], -1)
    parts = [objects[:, :, None], objects[:, None], question[:, None, None]]
    return torch.cat([part.expand(table) for part in parts], dim=-1)
