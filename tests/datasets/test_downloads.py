import hashlib
import shutil
from pathlib import Path

import keras
import pytest
from box_files import write
from keras.utils import get_file  # the real one, which every test has replaced by the time it runs

from keras_spatial.datasets.public import PublicFolder


def test_a_damaged_download_is_named_and_fetched_again(tmp_path, monkeypatch):
    write(tmp_path / "stories/a.txt", "Once")
    archive = Path(shutil.make_archive(tmp_path / "stories", "gztar", tmp_path, "stories"))
    whole = archive.read_bytes()
    source = PublicFolder("stories", archive.as_uri(), hashlib.sha256(whole).hexdigest(), "stories")
    monkeypatch.setattr(keras.utils, "get_file", lambda **x: get_file(**x, cache_dir=tmp_path))

    archive.write_bytes(whole[:50])
    with pytest.raises(OSError, match=r"stories\.tar\.gz could not be downloaded.*hash"):
        source.find()
    archive.write_bytes(whole)
    assert (source.find() / "a.txt").read_text() == "Once"
