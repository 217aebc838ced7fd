import json

import numpy as np
import pytest
from box_files import coco, picture, write
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from keras_spatial.datasets import read_boxes, write_coco


@pytest.fixture
def source(tmp_path):
    names = {70: "tuesday/a.png", 5: "monday/a.png"}
    for name in names.values():
        picture(tmp_path / name)
    boxes = (70, 18, [8, 10, 32, 20], 0), (5, 3, [1, 2, 9, 9], 0)
    content = json.loads(coco(names, {18: "cat", 3: "dog"}, *boxes)) | {"info": {}}
    for number, annotation in enumerate(content["annotations"], 1):
        annotation |= {"id": number, "area": 100}
    return write(tmp_path / "instances.json", json.dumps(content))


def perfect(data):
    return data.targets() | {"confidence": np.ones((2, 1))}


def test_pycocotools_scores_results_that_have_the_sources_ids(source, tmp_path):
    data = read_boxes(source)
    write_coco(tmp_path / "found.json", data.files, perfect(data), ["Cat", "Dog"], source=source)
    truth = COCO(source)
    scores = COCOeval(truth, truth.loadRes(str(tmp_path / "found.json")), "bbox")
    scores.evaluate()
    scores.accumulate()
    scores.summarize()
    assert scores.stats[0] == pytest.approx(1)


def test_what_the_source_lacks_is_refused(source, tmp_path):
    data, path = read_boxes(source), tmp_path / "found.json"
    with pytest.raises(ValueError, match=r"\['bird'\]"):
        write_coco(path, data.files, perfect(data), ["cat", "bird"], source=source)
    with pytest.raises(ValueError, match=r"must list b\.png once"):
        write_coco(path, [data.files[0], "b.png"], perfect(data), data.labels, source=source)
    with pytest.raises(ValueError, match="would replace their source"):
        write_coco(source, data.files, perfect(data), data.labels, source=source)
    assert not path.exists()
