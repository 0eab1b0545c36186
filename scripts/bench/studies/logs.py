"""`pentathlon bench logs`."""

from pentathlon.scripts.bench.study import Study

STUDY = Study("Logs", lambda quick: [], lambda results: {})
