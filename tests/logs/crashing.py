"""Runs a command that kills its own process at a chosen moment."""

import os
import pathlib
import signal
import sqlite3

from pentathlon.scripts.cli import main
from pentathlon.trainers import logs  # noqa: F401  # So that the server of forks has imported it.


def _die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def crash(words, moment, folder):
    """The `moment` is inside SQLite's writing, or else just before or just after a file takes its place."""
    os.chdir(folder)
    connect, replace = sqlite3.connect, pathlib.Path.replace

    def doomed(*arguments, **keywords):
        db = connect(*arguments, **keywords)
        db.set_trace_callback(lambda _: db.total_changes == 20 and _die())
        return db

    if moment == "writing":
        sqlite3.connect = doomed
    else:
        name = "rename" if words[0] == "fit" else "replace"
        setattr(pathlib.Path, name, lambda *paths: _die(moment == "after" and replace(*paths)))
    main(words)
