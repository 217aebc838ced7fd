import numpy as np
import pytest
from PIL import Image

from keras_spatial.datasets import read_images


def write(folder, name, grey=0, size=(12, 9)):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", size, grey).save(folder / name, "PNG")


def test_class_folders_as_people_have_them(tmp_path):
    names = ["cat/a.JPG", "cat/b.v2.jpeg", "cat/more/c.png", "hündin/a.JPEG"]
    for index, name in enumerate(names):
        write(tmp_path, name, 10 * index, size=(10 + index, 30))
    for junk in (".DS_Store", "cat/._a.jpg", "cat/notes.txt", "__MACOSX/cat/._a.jpg"):
        (tmp_path / junk).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / junk).write_text("junk")
    write(tmp_path, ".thumbnails/a.png")
    (tmp_path / "cat/loop").symlink_to(tmp_path)

    data = read_images(tmp_path, (4, 6), batch_size=3, shuffle=False)
    assert data.labels == ["cat", "hündin"]
    assert [file.relative_to(tmp_path).as_posix() for file in data.files] == names
    images, classes = map(np.concatenate, zip(data[0], data[1], strict=True))
    assert (len(data), images.shape, images.dtype) == (2, (4, 4, 6, 3), "uint8")
    assert (images[:, 0, 0, 0].tolist(), classes.tolist()) == ([0, 10, 20, 30], [0, 0, 0, 1])


def test_each_epoch_has_every_picture_once_in_a_new_order(tmp_path):
    for index in range(300):
        write(tmp_path, f"{index % 3}/{index}.png", index % 3 + 3 * (index // 6))
    data = read_images(tmp_path, 2, batch_size=64)
    epochs = []
    for _ in range(2):
        images, classes = map(np.concatenate, zip(*(data[i] for i in range(5)), strict=True))
        epochs.append(images[:, 0, 0, 0].tolist())
        assert (images[:, 0, 0, 0] % 3 == classes).all()
        data.on_epoch_end()
    assert epochs[0] != epochs[1]
    assert sorted(epochs[0]) == sorted(epochs[1]) == sorted([*range(150)] * 2)


def test_a_flat_folder_has_no_labels_and_is_cropped_not_squeezed(tmp_path):
    Image.fromarray(np.repeat([[0, 200, 200, 0]], 2, axis=0).astype("uint8")).save(
        tmp_path / "a.png"
    )
    data = read_images(tmp_path, 2)
    assert data.labels == []
    assert data[0].tolist() == [[[[200] * 3] * 2] * 2]


def test_problems_are_named_before_training(tmp_path):
    with pytest.raises(ValueError, match="has no images"):
        read_images(tmp_path)
    with pytest.raises(NotADirectoryError, match="gone"):
        read_images(tmp_path / "gone")
    write(tmp_path, "good.png")
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "page.png").write_text("<html>")
    with pytest.raises(ValueError, match=r"(?s)2 of 3 images.*empty\.jpg.*page\.png"):
        read_images(tmp_path)
    (tmp_path / "phone.HEIC").touch()
    with pytest.raises(ValueError, match=r"phone\.HEIC"):
        read_images(tmp_path)
