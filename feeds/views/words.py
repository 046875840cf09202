"""What the pages call the values of settings."""

COLUMN_TYPES = {
    "text": "Text",
    "integer": "Whole number",
    "decimal": "Decimal",
    "decimal(10)": "Decimal, 10 places",
    "decimal(18)": "Decimal, 18 places",
    "boolean": "Yes or no",
    "date": "Date",
    "datetime": "Date and time",
}
TAKES = {
    "": "All must agree",
    "first": "Take the first",
    "last": "Take the last",
    "min": "Take the least",
    "max": "Take the greatest",
    "sum": "Add them up",
    "count": "Count them",
}
WINDOWS = {"day": "One day's rows", "all": "All rows, each time", "changes": "What has changed since the last run"}
POLICIES = {
    "hold": "Hold it for a person to release",
    "send": "Send it",
    "skip": "Skip it",
    "flag": "Flag it",
    "correct": "Send it again, corrected",
    "ignore": "Do nothing",
}
