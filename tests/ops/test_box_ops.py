import contextlib
import io

import keras
import numpy as np
import pytest
import references
from helpers import assert_close, normal, to_numpy
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from keras_spatial.datasets import score_detections
from keras_spatial.ops import boxes as box_ops
from keras_spatial.ops.nms import non_max_suppression
from keras_spatial.ops.roi_align import roi_align

tensor = keras.ops.convert_to_tensor


def random_boxes(rng, *shape, frame=50, largest=30):
    start = rng.uniform(0, frame - 2, (*shape, 2))
    end = np.minimum(start + rng.uniform(1, largest, (*shape, 2)), frame)
    return np.concatenate([start, end], axis=-1).astype("float32")


def test_iou_and_the_box_code():
    a, b = random_boxes(np.random.default_rng(0), 2, 3, 9)
    expected = [[[references.box_iou(p, q) for q in b[n]] for p in a[n]] for n in range(3)]
    assert_close(box_ops.iou(tensor(a), tensor(b)), expected)
    assert_close(box_ops.decode(box_ops.encode(tensor(a), tensor(b)), tensor(b)), a, 1e-3)
    doubled = box_ops.encode(tensor([[10.0, 0, 30, 10]]), tensor([[0.0, 0, 10, 10]]))
    assert_close(doubled, [[1.5, 0, np.log(2), 0]])


@pytest.mark.parametrize(("count", "threshold", "classes"), [(80, 0.3, 1), (10, 0.5, 3), (5, 0, 2)])
def test_nms_is_greedy_nms(count, threshold, classes):
    rng = np.random.default_rng(count)
    boxes, labels = random_boxes(rng, 8, 60), rng.integers(classes, size=(8, 60), dtype="int32")
    valid = rng.random((8, 60)) < np.linspace(0, 1, 8)[:, None]
    arguments = tensor(boxes), tensor(valid), count, threshold, tensor(labels)
    kept, real = to_numpy(non_max_suppression(*arguments))
    assert kept.shape == (8, count)
    for row in range(8):
        expected = references.greedy_nms(boxes[row], valid[row], labels[row], threshold)
        assert kept[row][real[row]].tolist() == expected[:count]


def test_nms_follows_a_long_chain():
    chain = np.array([[[x, 0, x + 2, 1] for x in range(41)]], "float32")
    kept, real = to_numpy(non_max_suppression(tensor(chain), tensor([[True] * 41]), 41, 0.2))
    assert kept[real].tolist() == list(range(0, 41, 2))


@pytest.mark.parametrize("shape", [(9, 13), (70, 90)], ids=["products", "gathering"])
def test_roi_align(shape):
    features = normal(2, *shape, 3)
    boxes = random_boxes(np.random.default_rng(0), 2, 6, frame=4 * shape[0])
    boxes[0, 0] = 0, 0, 4 * shape[1], 4 * shape[0]
    boxes[1, 0] = 0, 0, 1, 1
    expected = [[references.roi_align(features[n], 4, x, 3) for x in boxes[n]] for n in range(2)]
    assert_close(roi_align([tensor(features)], [4], tensor(boxes), 3), expected)


def test_roi_align_reads_each_box_from_its_level():
    maps, strides = [normal(1, 70, 64, 2), normal(1, 35, 32, 2), normal(1, 18, 16, 2)], [4, 8, 16]
    boxes = np.array([[[9, 5, 50, 60], [20, 30, 150, 170], [0, 3, 256, 280]]], "float32")
    expected = [references.roi_align(maps[n][0], strides[n], boxes[0, n], 2) for n in range(3)]
    assert_close(roi_align([*map(tensor, maps)], strides, tensor(boxes), 2), [expected])


def pycocotools_scores(targets, found):
    def rows(boxes, labels):
        for image, index in np.argwhere(labels >= 0).tolist():
            x1, y1, x2, y2 = boxes[image, index].tolist()
            box = {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1)}
            yield (image, index), {"image_id": image, "category_id": labels[image, index], **box}

    true = [{**x, "iscrowd": 0} for _, x in rows(targets["boxes"], targets["labels"])]
    true += [{**x, "iscrowd": 1} for _, x in rows(targets["crowd_boxes"], targets["crowd_labels"])]
    results = [
        {**x, "score": found["confidence"][at]} for at, x in rows(found["boxes"], found["labels"])
    ]
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": n} for n in range(len(found["boxes"]))],
        "categories": [{"id": n} for n in range(5)],
        "annotations": [{**x, "id": n + 1} for n, x in enumerate(true)],
    }
    with contextlib.redirect_stdout(io.StringIO()):
        truth.createIndex()
        coco = COCOeval(truth, truth.loadRes(results), "bbox")
        coco.evaluate(), coco.accumulate(), coco.summarize()
    return dict(zip(("map", "map50", "map75"), coco.stats, strict=False))


@pytest.mark.parametrize("seed", range(4))
def test_map_equals_pycocotools(seed):
    rng = np.random.default_rng(seed)
    boxes, labels = random_boxes(rng, 30, 6), rng.integers(-1, 4, (30, 6))
    crowds = {"crowd_boxes": random_boxes(rng, 30, 1, largest=60), "crowd_labels": labels[::-1, :1]}
    targets = {"boxes": boxes, "labels": labels, **crowds}
    guesses = np.tile(boxes, (1, 3, 1)) + rng.uniform(-0.4, 0.4, (30, 18, 4)).astype("float32")
    classes = np.where(
        rng.random((30, 18)) < 0.7, np.tile(labels, 3), rng.integers(-1, 5, (30, 18))
    )
    found = {"boxes": guesses, "labels": classes, "confidence": rng.random((30, 18)).round(2)}
    scores, expected = score_detections(targets, found), pycocotools_scores(targets, found)
    assert 0.1 < expected["map"] < 0.9
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_scores_by_eye():
    targets = {
        "boxes": np.array([[[0, 0, 10, 10], [20, 0, 30, 10.0]]]),
        "labels": np.array([[0, 1]]),
    }
    found = {"boxes": np.array([[[0, 0, 10, 6.2]]]), "labels": np.array([[0]])}
    scores = score_detections(targets, {**found, "confidence": np.array([[0.9]])})
    assert scores == pytest.approx({"map": 0.15, "map50": 0.5, "map75": 0, "mean_iou": 0.31})
    nothing = {
        "boxes": -np.ones((1, 1, 4)),
        "labels": -np.ones((1, 1)),
        "confidence": -np.ones((1, 1)),
    }
    assert set(score_detections(targets, nothing).values()) == {0}


@pytest.mark.parametrize("seed", range(4))
def test_properties_of_random_boxes(seed):
    rng = np.random.default_rng(seed)
    a, b = random_boxes(rng, 2, 2, 20)
    zoom, shift = np.tile(rng.uniform([0.2, 0.2], 9), 2), np.tile(rng.uniform([-99, -99], 99), 2)
    moved = [tensor((x * zoom + shift).astype("float32")) for x in (a, b)]
    overlaps = to_numpy(box_ops.iou(tensor(a), tensor(b)))
    assert overlaps.min() == 0 < overlaps.max() <= 1
    assert_close(box_ops.iou(tensor(b), tensor(a)), overlaps.swapaxes(1, 2))
    assert_close(box_ops.iou(*moved), overlaps)
    assert_close(box_ops.encode(*moved), to_numpy(box_ops.encode(tensor(a), tensor(b))), 1e-3)

    frame = tensor(np.zeros((2, 20, 30, 3), "float32"))
    clipped, is_inside = to_numpy(box_ops.clip_to(frame, tensor(a)))
    assert_close(clipped, a.clip(0, [30, 20, 30, 20]))
    assert np.array_equal(is_inside, (a[..., :2] < [29.99, 19.99]).all(-1))

    kept, real = non_max_suppression(tensor(a), tensor(np.ones((2, 20), bool)), 20, 0.1)
    survivors = np.take_along_axis(a, to_numpy(kept)[..., None], axis=1)
    _, again = non_max_suppression(tensor(survivors), real, 20, 0.1)
    assert np.array_equal(to_numpy(again), to_numpy(real))
    assert not to_numpy(real).all()
