"""Lets the processes that tests start import the package that was built, as the tests do."""

import os

from support import ROOT, SANITIZED

os.environ["PYTHONPATH"] = str(ROOT / "build" / ("sanitize" if SANITIZED else "release") / "python")
