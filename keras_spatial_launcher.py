"""Starts `keras-spatial` with the frameworks' logs hidden, unless one of them crashes.

This is outside the package because importing any part of that imports Keras, and by then
TensorFlow has already written to the terminal. Set KERAS_SPATIAL_VERBOSE=1 to see the logs.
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
    try:
        from keras_spatial.cli import commands
    except KeyboardInterrupt:
        sys.exit(130)
    except (ModuleNotFoundError, ValueError) as error:
        if "KERAS_BACKEND" not in os.environ:
            raise
        sys.exit(
            f"Error: KERAS_BACKEND={os.environ['KERAS_BACKEND']} does not work ({error}). "
            "Use tensorflow, or jax or torch after `pip install jax` or `pip install torch`."
        )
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
