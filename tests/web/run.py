"""Drives the web page in headless Chromium, against a real cluster.

Usage: HEDDLE=build/release/heddle /usr/bin/python3 tests/web/run.py [-k PART_OF_A_NAME]
"""

import importlib.util
import shutil
import sys
import unittest
from pathlib import Path

missing = [program for program in ("chromium", "chromedriver") if not shutil.which(program)]
if not importlib.util.find_spec("selenium"):
    missing.append("Python's selenium")
if missing:
    print(f"SKIPPED: the page's tests need {' and '.join(missing)}")
    sys.exit()

here = str(Path(__file__).parent)
sys.path.append(f"{here}/../failover")
unittest.main(module=None, argv=["run.py", "discover", "-v", "-s", here, "-p", "*_test.py", *sys.argv[1:]])
