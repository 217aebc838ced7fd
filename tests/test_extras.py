import json
import sys

import pytest

from keras_spatial.extras import install_command


@pytest.mark.parametrize(
    ("origin", "command"),
    [
        (
            {"url": "file:///my%20clone", "dir_info": {"editable": True}},
            'pip install -e "/my clone[tfds]"',
        ),
        (
            {"url": "file:///clone", "dir_info": {}},
            'pip install "keras-spatial-zoo[tfds] @ file:///clone"',
        ),
        (
            {"url": "file:///clone", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            'pip install "keras-spatial-zoo[tfds] @ git+file:///clone@abc"',
        ),
        (None, 'pip install ".[tfds]" (in a clone of the repository)'),
    ],
)
def test_the_install_command_names_where_the_package_came_from(origin, command, tmp_path):
    record = tmp_path / "keras_spatial_zoo-0.1.0.dist-info"
    record.mkdir()
    if origin:
        (record / "direct_url.json").write_text(json.dumps(origin))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [str(tmp_path)])
        assert install_command("tfds") == command
