"""The papers' equations in plain NumPy loops, sharing no code with the package."""

import itertools

import numpy as np
from scipy import ndimage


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


def box_iou(a, b):
    width = max(0, min(a[2], b[2]) - max(a[0], b[0]))
    height = max(0, min(a[3], b[3]) - max(a[1], b[1]))
    areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])
    return width * height / (areas - width * height)


def greedy_nms(boxes, valid, classes, threshold):
    kept = []
    for i in np.flatnonzero(valid):
        if all(classes[i] != classes[j] or box_iou(boxes[i], boxes[j]) <= threshold for j in kept):
            kept.append(i)
    return kept


def roi_align(features, stride, box, size):
    """SciPy's bilinear interpolation at two by two points in each bin."""
    steps = (np.arange(2 * size) + 0.5) / (2 * size)
    xs, ys = ((box[i] + (box[i + 2] - box[i]) * steps) / stride - 0.5 for i in (0, 1))
    points = np.meshgrid(ys, xs, indexing="ij")
    planes = [
        ndimage.map_coordinates(plane, points, order=1, mode="nearest")
        for plane in np.moveaxis(features, -1, 0)
    ]
    return np.stack(planes, -1).reshape(size, 2, size, 2, -1).mean(axis=(1, 3)).ravel()


def cgc_gates(layer, sample):
    """The paper's three modules for one `(*sizes, C)` sample, as `(O, C, taps)`."""

    def norm(x, index):  # x is (channels, d)
        gamma, beta, *moments = (w[:, None] for w in layer.norms[index].get_weights())
        mean, variance = moments or (x.mean(), x.var())
        return np.maximum((x - mean) / np.sqrt(variance + 1e-3) * gamma + beta, 0)

    def cell(place):
        bins = zip(place, sample.shape, layer.grid, strict=False)
        return tuple(slice(j * n // k, -(-(j + 1) * n // k)) for j, n, k in bins)

    channels = sample.shape[-1]
    pooled = [sample[cell(x)].reshape(-1, channels).mean(0) for x in np.ndindex(*layer.grid)]
    context = np.transpose(pooled) @ layer.encoder.numpy()
    interaction = layer.interaction.numpy()
    blocks = np.split(norm(context, 1), channels // len(interaction))
    mixed = norm(np.concatenate([interaction.T @ block for block in blocks]), 2)
    by_input = norm(context, 0) @ layer.input_decoder.numpy()
    by_output = mixed @ layer.output_decoder.numpy()
    return 1 / (1 + np.exp(-(by_input[None] + by_output[:, None])))


def cgc(layer, sample):
    """Build the sample's whole kernel, and lay it on each place."""
    kernel, rank = layer.kernel.numpy(), sample.ndim - 1
    *size, inputs, outputs = kernel.shape
    strides, dilation = (np.broadcast_to(x, rank) for x in (layer.strides, layer.dilation_rate))
    span, sizes = (np.array(size) - 1) * dilation + 1, np.array(sample.shape[:-1])
    counts = (sizes - (span if layer.padding == "valid" else 1)) // strides + 1
    same = np.maximum((counts - 1) * strides + span - sizes, 0) // 2
    before = {"valid": 0, "same": same, "causal": span - 1}[layer.padding]
    result, gates = np.zeros((*counts, outputs)), cgc_gates(layer, sample)
    for place in np.ndindex(*counts):
        if layer.padding == "causal":
            gates = cgc_gates(layer, sample[: place[0] * strides[0] + 1])
        for index, tap in enumerate(np.ndindex(*size)):
            at = place * strides + tap * dilation - before
            for o in range(outputs if ((at >= 0) & (at < sizes)).all() else 0):
                first = o // (outputs // layer.groups) * inputs
                own = slice(first, first + inputs)
                result[(*place, o)] += sample[(*at, own)] @ (
                    kernel[tap][:, o] * gates[o, own, index]
                )
    return result + (layer.bias.numpy() if layer.use_bias else 0)
