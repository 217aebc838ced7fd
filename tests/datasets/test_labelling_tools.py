"""The formats that labelme, CVAT and Roboflow save by default."""

import json

import pytest
from box_files import picture, voc, write

from keras_spatial.datasets import read_boxes

BOX = [8, 10, 40, 30]
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def content(data):
    return {
        x.file.stem: [*zip(x.names, x.boxes.round(3).tolist(), strict=True)] for x in data.examples
    }


def test_labelme(tmp_path):
    shapes = [
        ("rectangle", [[40, 30], [8, 10]], None),
        ("circle", [[20, 20], [23, 24]], None),
        ("polygon", [[8, 10], [9, 12], [12, 11]], 0),
        ("polygon", [[40, 30], [39, 20], [30, 25]], 0),
        ("point", [[5, 5]], None),
    ]
    keys = ("shape_type", "points", "group_id")
    saved = {
        "shapes": [{"label": "x", **dict(zip(keys, shape, strict=True))} for shape in shapes],
        **{"imagePath": "..\\img\\a.png", "imageWidth": 80, "imageHeight": 40, "imageData": None},
    }
    picture(tmp_path / "img/a.png")
    write(tmp_path / "ann/a.json", json.dumps(saved))
    with pytest.warns(UserWarning, match="no box, left out.*shape 5"):
        data = read_boxes(tmp_path)
    assert content(data) == {"a": [("x", BOX), ("x", [15, 15, 25, 25]), ("x", BOX)]}


CVAT_BOX = 'xtl="8.00" ytl="10.00" xbr="40.00" ybr="30.00"'


@pytest.mark.parametrize("given", [".", "annotations.xml"])
def test_cvat_for_images(given, tmp_path):
    picture(tmp_path / "images/Train/a.png")
    picture(tmp_path / "images/Test/b.png")
    text = f"""<annotations><version>1.1</version><meta><project><labels>
        <label><name>x</name></label><label><name>unused</name><type>rectangle</type></label>
        <label><name>night</name><type>tag</type></label></labels></project></meta>
      <image id="0" name="a.png" subset="Train" width="80" height="40">
        <box label="x" {CVAT_BOX}><attribute name="difficult">true</attribute></box>
        <polygon label="x" points="8,10;40,12;20,30"/>
        <ellipse label="x" cx="24" cy="20" rx="10" ry="16" rotation="90"/>
        <mask label="x" rle="0, 640" left="8" top="10" width="32" height="20"/>
      </image>
      <image id="1" name="b.png" subset="Test" width="80" height="40"/></annotations>"""
    write(tmp_path / "annotations.xml", text)
    data = read_boxes(tmp_path / given)
    assert (data.labels, content(data)) == (["unused", "x"], {"a": [("x", BOX)] * 4})
    assert data.examples[0].is_difficult.tolist() == [True, False, False, False]
    assert content(read_boxes(tmp_path / given, split="test")) == {"b": []}


def test_cvat_for_video(tmp_path):
    picture(tmp_path / "images/frame_000007.PNG")
    boxes = f'<box frame="7" outside="0" {CVAT_BOX}/><box frame="8" outside="1" {CVAT_BOX}/>'
    write(tmp_path / "a.xml", f'<annotations><track label="x">{boxes}</track></annotations>')
    assert content(read_boxes(tmp_path)) == {"frame_000007": [("x", BOX)]}


@pytest.mark.parametrize(
    "text",
    [
        "filename,width,height,class,xmin,ymin,xmax,ymax\n\n{0}.png,80,40,x,8,10,40,30\n",
        "Label;X1;X2;Y1;Y2;Image\r\nx;8,0;40;10;30;{0}.png",
        "{0}.png,8,10,40,30,x\n{0}.png,,,,,\n",
    ],
)
def test_roboflows_tables(text, tmp_path):
    for split in ("train", "valid"):
        picture(tmp_path / split / f"{split[0]}.png")
        write(tmp_path / split / "_annotations.csv", text.format(split[0]))
    assert content(read_boxes(tmp_path)) == {"t": [("x", BOX)]}
    assert content(read_boxes(tmp_path, split="val")) == {"v": [("x", BOX)]}


def test_a_table_of_corners_and_sizes_is_refused(tmp_path):
    picture(tmp_path / "a.png")
    write(tmp_path / "a.csv", "a.png,50,10,20,20,x")
    with pytest.raises(ValueError, match=r"a\.csv, line 1: .*not a corner and a size"):
        read_boxes(tmp_path)


def test_a_table_beside_voc_files_is_read_only_on_request(tmp_path):
    picture(tmp_path / "a.png")
    write(tmp_path / "a.xml", voc(("x", BOX)))
    write(tmp_path / "labels.csv", "a.png,8,10,40,30,y")
    assert [read_boxes(tmp_path, format=x).labels for x in (None, "csv")] == [["x"], ["y"]]
