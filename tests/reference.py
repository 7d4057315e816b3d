"""Outside data with known answers, found through FITLINE_REFERENCE_DATA."""

import json
import os
from pathlib import Path

import pytest


def reference_path(name):
    folder = os.environ.get("FITLINE_REFERENCE_DATA")
    if not folder:
        pytest.skip("FITLINE_REFERENCE_DATA is not set")
    return Path(folder) / name


def reference_json(name):
    return json.loads(reference_path(name).read_text())
