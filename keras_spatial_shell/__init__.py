"""Starts `keras-spatial` with the frameworks' logs hidden, unless one of them crashes.

This is outside `keras_spatial` because importing any part of that imports Keras, which takes
seconds and writes to the terminal. Set KERAS_SPATIAL_VERBOSE=1 to see the logs.
"""

import atexit
import faulthandler
import io
import logging
import os
import subprocess
import sys
import tempfile
import warnings

from keras_spatial_shell import commands

# A crashed process cannot speak. This one outlives it, and finds the log as its standard output.
_WITNESS = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.stdin.read()
os.lseek(1, 0, 0)
with open(1, errors="replace", closefd=False) as log:
    before, crash, after = log.read().partition("Fatal Python error")
if crash:
    lines = [*before.splitlines()[-5:], *(crash + after).splitlines()[:8]]
    sys.exit("\\n".join(["Error: a framework crashed. Its last words:", *filter(None, lines)]))
sys.exit("Error: the command was killed. If not by you, the memory may have run out.")
"""


def main() -> None:
    if not os.environ.get("KERAS_SPATIAL_VERBOSE"):
        _hide_logs()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class's name may not fit a pipe's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    commands.main()


def _hide_logs() -> None:
    # Native code writes to descriptor 2 whatever its log level, so Python moves to a copy of it.
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    with tempfile.TemporaryFile() as log:
        command = [sys.executable, "-I", "-S", "-c", _WITNESS]
        witness = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log)
        os.dup2(log.fileno(), 2)
    atexit.register(witness.kill)
    faulthandler.enable(2, all_threads=False)
    logging.disable(logging.ERROR)
    warnings.simplefilter("ignore")
