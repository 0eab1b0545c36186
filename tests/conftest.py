import os
import shlex
import signal
from pathlib import Path

import pytest

signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs ignore Ctrl-C, which we test.
os.environ["SDL_VIDEODRIVER"] = "dummy"
for threads in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[threads] = "1"  # The tests run side by side, one a core.


@pytest.fixture
def data_file():
    def find(name):
        path = Path(os.environ.get("PENTATHLON_DATA", "")) / name
        if not path.is_file():
            pytest.skip(f"{name} is not in the folder named by PENTATHLON_DATA")
        return path

    return find


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `pentathlon ...` in an empty folder, checks its status, and returns what it printed."""
    from pentathlon.scripts.cli import main  # Only after the variables above are set.

    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        got = main(shlex.split(line))
        printed = capsys.readouterr()
        assert got == status, printed.err
        return printed.err if status else printed.out

    return run
