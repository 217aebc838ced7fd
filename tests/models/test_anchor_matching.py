import subprocess
import sys

import keras
import numpy as np
import pytest
from helpers import assert_close, to_numpy

from keras_spatial.models.detection.anchors import Anchors, in_a_row
from keras_spatial.models.detection.matching import Overlaps
from keras_spatial.ops.boxes import area, intersection, iou

CROWDED_STEP = """
import numpy as np
import keras_spatial as ks

rng = np.random.default_rng(0)
corners = rng.uniform(0, 600, (8, 2000, 2))
boxes = np.concatenate([corners, corners + rng.uniform(8, 40, corners.shape)], -1).astype("float32")
labels = np.zeros((8, 2000), "int32")
boxes[1:, 3:], labels[1:, 3:] = -1, -1
images = rng.integers(0, 256, (8, 640, 640, 3), "uint8")
model = ks.models.faster_rcnn(num_classes=1)
assert np.isfinite(model.train_on_batch(images, {"boxes": boxes, "labels": labels})).all()
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def test_overlaps_are_those_of_the_whole_table():
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 40, (3, 6, 2))
    boxes = np.concatenate([corners, corners + rng.uniform(4, 30, corners.shape)], axis=-1)
    boxes[0], boxes[1, 1:4], boxes[:, 5] = 0, 0, 0  # padding, which need not come last
    least = rng.uniform(0.2, 0.6, (3, 6))
    boxes, least = (keras.ops.array(x, "float32") for x in (boxes, least))
    maps = [keras.ops.zeros((1, 12, 16, 1)), keras.ops.zeros((1, 6, 8, 1))]
    layer = Anchors([4, 8])
    layer(maps)
    grids = layer.grids(maps)

    overlaps, anchors = Overlaps(boxes, grids), in_a_row(grids)

    table = to_numpy(iou(boxes, anchors))
    assert_close(overlaps.best_iou(), table.max(axis=2))
    reached = (table >= to_numpy(least)[..., None]).any(axis=1)
    assert reached.any() and np.array_equal(to_numpy(overlaps.reach_iou(least)) >= 1, reached)
    covered = to_numpy(intersection(boxes, anchors) / area(anchors)).max(axis=1)
    assert_close(overlaps.reach_cover(0.5), covered / 0.5)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.slow
def test_large_images_with_2000_boxes_train_in_under_3_gb():
    done = subprocess.run([sys.executable, "-c", CROWDED_STEP], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    print(kilobytes := int(done.stdout.split()[-1]))
    assert kilobytes * 1024 < 3e9
