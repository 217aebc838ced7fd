"""Small data sets as labelling tools save them."""

import json

from PIL import Image


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def picture(path, *boxes, size=(80, 40), **options):
    """Black, with each box in white."""
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.new("RGB", size)
    for box in boxes:
        image.paste((255, 255, 255), box)
    image.save(path, **options)
    return path


def voc(*objects, size=(80, 40), filename="renamed.jpg", inside=""):
    def bndbox(box):
        tags = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
        return f"<bndbox>{''.join(f'<{tag}>{x}</{tag}>' for tag, x in tags)}</bndbox>"

    items = [
        f"<object>{inside}<name>{name}</name>{bndbox(box)}</object>\n" for name, box in objects
    ]
    sides = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation>\n<filename>{filename}</filename>{sides}\n{''.join(items)}</annotation>"


def coco(files, categories, *annotations):
    """`files` and `categories` are by id. An annotation is `(image, category, bbox[, crowd])`."""
    keys = ("image_id", "category_id", "bbox", "iscrowd")
    content = {
        "images": [{"id": key, "file_name": name} for key, name in files.items()],
        "categories": [{"id": key, "name": name} for key, name in categories.items()],
        "annotations": [dict(zip(keys, values, strict=False)) for values in annotations],
    }
    return json.dumps(content, ensure_ascii=False, indent=1)
