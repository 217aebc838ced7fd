"""The orders in which jigsaw puzzles are shuffled."""

import itertools
import math

import numpy as np

from keras_spatial.common import check_count

MAX_PERMUTATIONS = 10_000
MAX_GRID = 10
_CANDIDATES = 50_000


def jigsaw_permutations(n: int = 1000, grid: int = 3) -> np.ndarray:
    """Return `(n, grid²)` permutations that differ from each other in as many positions as it can.

    Tiles and slots are numbered row by row. In puzzle `k`, slot `s` shows tile `table[k, s]`. The
    first row is the image itself. On a 3×3 grid any two of up to 504 differ in at least 7 slots,
    and any two of up to 1,512 in at least 6.

    >>> table = jigsaw_permutations(1000)
    >>> table[0].tolist(), int((table[1:] != table[0]).sum(axis=1).min())
    ([0, 1, 2, 3, 4, 5, 6, 7, 8], 6)
    """
    if check_count("grid", grid, 2) > MAX_GRID:
        raise ValueError(f"`grid` must be at most {MAX_GRID}. Received: grid={grid}")
    tiles = grid * grid
    if check_count("n", n, 2) > (most := min(math.factorial(tiles), MAX_PERMUTATIONS)):
        raise ValueError(f"A {grid}×{grid} grid takes at most {most:,} permutations. Received: {n}")
    if tiles == 9 and n <= 3 * 504:
        candidates = _projective_maps()[: math.ceil(n / 504) * 504]
    else:
        ordered = np.tile(np.arange(tiles), (_CANDIDATES, 1))
        shuffled = np.random.default_rng(0).permuted(ordered, axis=1)
        candidates = np.unique([ordered[0], *shuffled], axis=0)
    return _far_apart(candidates, n)


def shuffle_cells(image: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Cut an `(H, W, C)` image into a grid, and put cell `order[s]` in slot `s`.

    Rows and columns that do not fill a cell are cut off. `np.argsort(order)` undoes the shuffle.

    >>> shuffle_cells(np.array([[[10], [11]], [[12], [13]]]), [1, 2, 3, 0])[..., 0].tolist()
    [[11, 12], [13, 10]]
    """
    grid = math.isqrt(len(order))
    if sorted(order) != list(range(grid * grid)):
        raise ValueError(f"`order` must have each cell of a square grid once. Received: {order}")
    if image.ndim != 3:
        raise ValueError(f"`image` must be one (H, W, C) image. Received: shape {image.shape}")
    height, width = (side // grid for side in image.shape[:2])
    rows = image[: grid * height, : grid * width].reshape(grid, height, grid, width, -1)
    cells = rows.swapaxes(1, 2).reshape(grid * grid, height, width, -1)
    rows = cells[np.reshape(order, (grid, grid))].swapaxes(1, 2)
    return rows.reshape(grid * height, grid * width, -1)


def _far_apart(candidates: np.ndarray, n: int) -> np.ndarray:
    """From the first on, take the one farthest from its nearest, and then from all, so far."""
    slots = np.ascontiguousarray(candidates.T, "uint8")
    nearest = np.full(len(candidates), len(slots), "int32")
    total = np.zeros(len(candidates), "int32")
    chosen = [0]
    while len(chosen) < n:
        distance = (slots != slots[:, chosen[-1], None]).sum(axis=0, dtype="uint8")
        nearest, total = np.minimum(nearest, distance), total + distance
        chosen.append(int(np.argmax(nearest * (n * len(slots)) + total)))
    return candidates[chosen].astype("int32")


def _projective_maps() -> np.ndarray:
    """The 504 maps `(ax + b)/(cx + d)` of the nine points of the projective line over GF(8), then
    the same after `x²`, and after `x⁴`. Three points fix one of the 504, so two share at most two.
    """
    powers = [1, 2, 4, 3, 6, 7, 5]  # of a root of x³ + x + 1; the field's sum is XOR
    product = np.zeros((8, 8), int)
    product[np.ix_(powers, powers)] = np.take(powers, np.add.outer(range(7), range(7)) % 7)
    inverse, infinity = (product == 1).argmax(axis=1), 8

    x, y = np.array([*range(8), 1]), np.array([1] * 8 + [0])  # each point as x / y
    a, b, c, d = np.array(list(itertools.product(range(8), repeat=4))).T[..., None]
    above, below = product[a, x] ^ product[b, y], product[c, x] ^ product[d, y]
    maps = np.where(below == 0, infinity, product[above, inverse[below]])
    maps = np.unique(maps[(product[a, d] != product[b, c])[:, 0]], axis=0)
    squared = np.append(product.diagonal(), infinity)
    return np.concatenate([maps, maps[:, squared], maps[:, squared[squared]]])
