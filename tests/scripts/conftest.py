import shlex

import pytest

from pentathlon.scripts.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `pentathlon ...` in an empty folder, checks its status, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        got = main(shlex.split(line))
        printed = capsys.readouterr()
        assert got == status, printed.err
        return printed.err if status else printed.out

    return run
