"""Checks the log on stdin against the SARIF schema: `sarif.py SCHEMA`."""

import json
import sys
from pathlib import Path

import jsonschema

jsonschema.validate(json.load(sys.stdin), json.loads(Path(sys.argv[1]).read_text()))
