"""``python -m pentathlon.scripts`` is the `pentathlon` command."""

from pentathlon.scripts.cli import main

raise SystemExit(main())
