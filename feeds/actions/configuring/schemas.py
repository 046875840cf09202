"""Letting in a schema that a user gave."""

import json

from feeds.actions.bounded import call_bounded
from feeds.base.settings import Json
from feeds.definition.checks import check_schema

SECONDS_TO_COMPILE = 10
# A few letters of a pattern can compile to ten megabytes. Up to these counts no schema is costly, and starting a
# process takes longer than checking it here.
FEW = {'"pattern"': 10, '"patternProperties"': 0, '"$ref"': 200, '"$dynamicRef"': 0}


def admit_schema(schema: Json) -> None:
    """Refuses one that is wrong, or too costly to compile in a process that serves other people."""
    text = json.dumps(schema)
    if any(text.count(keyword) > few for keyword, few in FEW.items()):
        call_bounded("Checking the schema", SECONDS_TO_COMPILE, check_schema, schema)
    else:
        check_schema(schema)
