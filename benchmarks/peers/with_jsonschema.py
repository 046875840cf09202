"""Usage: SCHEMA FILE. Run by Feedport's own Python, which has the library."""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

schema, lines = map(Path, sys.argv[1:])
validator = Draft202012Validator(json.loads(schema.read_text()), format_checker=Draft202012Validator.FORMAT_CHECKER)
sys.exit(not all(validator.is_valid(json.loads(line)) for line in lines.open()))
