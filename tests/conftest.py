"""Lets the processes that tests start import the package that was built, as the tests do."""

import os

from support import ROOT

os.environ["PYTHONPATH"] = str(ROOT / "build" / "release" / "python")
