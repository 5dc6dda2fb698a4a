"""Lets the processes that tests start import the package that was built, as the tests do."""

import os

# Before NumPy loads: its BLAS threads spin, and take the cores from the other tests.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from support import ROOT, SANITIZED

os.environ["PYTHONPATH"] = str(ROOT / "build" / ("sanitize" if SANITIZED else "release") / "python")
