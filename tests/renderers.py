"""Sort-of-CLEVR as other programs draw it. Training sees neither OpenCV's nor Pillow's drawing."""

import io

import cv2
import numpy as np
from PIL import Image, ImageDraw

COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 156, 0), (128, 128, 128), (255, 255, 0)]


def opencv(centres, is_circle, line=cv2.LINE_8):
    image = np.full((75, 75, 3), 255, "uint8")
    for (x, y), circle, colour in zip(centres.tolist(), is_circle, COLOURS, strict=True):
        if circle:
            cv2.circle(image, (x, y), 5, colour, -1, line)
        else:
            cv2.rectangle(image, (x - 5, y - 5), (x + 5, y + 5), colour, -1, line)
    return image


def pillow(centres, is_circle, zoom=1):
    image = Image.new("RGB", (75 * zoom, 75 * zoom), "white")
    draw = ImageDraw.Draw(image)
    for (x, y), circle, colour in zip(centres.tolist(), is_circle, COLOURS, strict=True):
        box = [(x - 5) * zoom, (y - 5) * zoom, (x + 6) * zoom - 1, (y + 6) * zoom - 1]
        (draw.ellipse if circle else draw.rectangle)(box, fill=colour)
    return np.array(image)


def opencv_antialiased(*scene):
    return opencv(*scene, line=cv2.LINE_AA)


def pillow_supersampled(*scene):
    return np.array(Image.fromarray(pillow(*scene, 4)).resize((75, 75), Image.Resampling.LANCZOS))


def resized_through_128(*scene):
    return cv2.resize(cv2.resize(opencv(*scene), (128, 128)), (75, 75))


def resized_through_64(*scene):
    return np.array(Image.fromarray(pillow(*scene)).resize((64, 64)).resize((75, 75)))


def jpeg_75(*scene):
    file = io.BytesIO()
    Image.fromarray(pillow(*scene)).save(file, "JPEG", quality=75)
    return np.array(Image.open(file))


def opencv_jpeg_50(*scene):
    _, file = cv2.imencode(".jpg", opencv(*scene)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 50])
    return cv2.imdecode(file, cv2.IMREAD_COLOR_RGB)


CRISP = [opencv, pillow]
DEGRADED = [
    opencv_antialiased,
    pillow_supersampled,
    resized_through_128,
    resized_through_64,
    jpeg_75,
    opencv_jpeg_50,
]
