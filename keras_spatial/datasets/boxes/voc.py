"""Pascal VOC: an XML file for each image."""

from pathlib import Path
from xml.etree import ElementTree

from keras_spatial.datasets.boxes.annotations import Annotated, Collection, to_box, to_numbers
from keras_spatial.datasets.folder import Folder
from keras_spatial.datasets.text_files import read_xml

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_voc(folder: Folder) -> Collection:
    roots = ((file, read_xml(file)) for file in folder.ending_in(".xml"))
    images = [_image(folder, file, root) for file, root in roots if root.tag == "annotation"]
    return Collection(images)


def _image(folder: Folder, file: Path, root: ElementTree.Element) -> Annotated:
    image = folder.image_of(file, root.findtext("filename", ""), [root.findtext("folder", "")])
    size = [root.findtext(f"size/{side}", "").strip() or 0 for side in ("width", "height")]
    annotated = Annotated(image, file, [], to_numbers(size, f"{file}: the width and height"))
    for number, item in enumerate(root.findall("object"), 1):  # not the parts within an object
        where = f"{file}, object {number}"
        corners = [item.findtext(f"bndbox/{corner}") for corner in _CORNERS]
        numbers = to_numbers(corners, f"{where}: {', '.join(_CORNERS)}")
        attributes = {"difficult": item.findtext("difficult")} | {
            x.findtext("name", "").strip(): x.findtext("value")
            for x in item.findall("attributes/attribute")  # CVAT's
        }
        annotated.boxes.append(to_box(item.findtext("name"), numbers, attributes, where))
    return annotated
