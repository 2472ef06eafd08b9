"""The Python client in lib/python, which these tests import from the checkout."""

import sys

from support import ROOT

PROJECT = ROOT / "lib" / "python"
sys.path.insert(0, str(PROJECT))
