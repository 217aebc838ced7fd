import sys

import keras
import pytest

from keras_spatial.cli import commands


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """Run `keras-spatial` in `tmp_path`. Returns its output, or its error if it should fail."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["keras-spatial", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            commands.main()
        printed = capsys.readouterr()
        assert bool(stop.value.code) == fails, printed.err
        return printed.err if fails else printed.out

    return run
