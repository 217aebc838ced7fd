"""Pascal VOC: an XML file for each picture."""

from pathlib import Path
from xml.etree import ElementTree

from keras_spatial.datasets.boxes.annotations import (
    Annotated,
    Box,
    Collection,
    Folder,
    to_class_name,
    to_numbers,
)
from keras_spatial.datasets.text_files import read_bytes

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_voc(folder: Folder) -> Collection:
    roots = ((file, _parse(file)) for file in folder.ending_in(".xml"))
    pictures = [_picture(folder, file, root) for file, root in roots if root.tag == "annotation"]
    return Collection(pictures, [])


def _parse(file: Path) -> ElementTree.Element:
    try:
        root = ElementTree.fromstring(read_bytes(file).lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise ValueError(f"{file} is not valid XML: {error}. Mend it, or save it again.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def _picture(folder: Folder, file: Path, root: ElementTree.Element) -> Annotated:
    # Files are often renamed after labelling, so the XML's own name comes before `filename`.
    stated = root.findtext("filename", "").strip()
    hints = [stated, root.findtext("folder", "")]
    picture = folder.find_picture(file.stem, file, hints)
    size = [root.findtext(f"size/{side}", "").strip() or 0 for side in ("width", "height")]
    annotated = Annotated(
        picture or folder.need_picture(stated or file.stem, file, hints),
        file,
        recorded_size=to_numbers(size, f"{file}: the width and height"),
    )
    for number, item in enumerate(root.findall("object"), 1):  # not the parts within an object
        where = f"{file}, object {number}"
        name = to_class_name(item.findtext("name"), where)
        corners = [item.findtext(f"bndbox/{corner}") for corner in _CORNERS]
        annotated.boxes.append(Box(name, to_numbers(corners, f"{where}: {', '.join(_CORNERS)}")))
    return annotated
