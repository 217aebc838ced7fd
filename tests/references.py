"""The papers' equations in plain NumPy loops, sharing no code with the package."""

import itertools

import numpy as np


def coordinates(sizes, with_r=False):
    grid = np.zeros((*sizes, len(sizes) + with_r))
    centre = (np.array(sizes) - 1) / 2
    for cell in np.ndindex(*sizes):
        for axis, size in enumerate(sizes):
            grid[cell][axis] = 0 if size == 1 else np.linspace(-1, 1, size)[cell[axis]]
        if with_r:
            grid[cell][-1] = 2 * np.linalg.norm(cell - centre) / (np.linalg.norm(centre) or 1) - 1
    return grid


def add_coords(maps, with_r=False):
    grid = coordinates(maps.shape[1:-1], with_r)
    return np.concatenate([maps, [grid] * len(maps)], axis=-1).astype("float32")


def relation_network(layer, objects, context=(), subject=None, keep=lambda i, j: True):
    """One sample and one question, with each pair concatenated as in the paper."""
    relations = []
    firsts = objects if subject is None else [subject]
    for (i, first), (j, second) in itertools.product(enumerate(firsts), enumerate(objects)):
        if not keep(i, j):
            continue
        x = np.concatenate([first, second, context])
        if layer.position_dims:
            offset = (second - first)[-layer.position_dims :]
            x = np.concatenate([x, offset, [np.sqrt(offset @ offset + 1e-6)]])
        for kernel, bias in (dense.get_weights() for dense in layer.g):
            x = np.maximum(x @ kernel + bias, 0)
        relations.append(x)
    relations = np.array(relations)

    pools = [] if layer.pooling == "attention" else [relations.sum(axis=0)]
    if layer.pooling != "sum":
        for head in layer.attention.numpy().T:
            shares = np.exp(relations @ head)
            pools.append(shares @ relations / shares.sum())
    x = np.concatenate(pools)
    for depth, (kernel, bias) in enumerate(dense.get_weights() for dense in layer.f):
        x = (np.maximum(x, 0) if depth else x) @ kernel + bias
    return x
