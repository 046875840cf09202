"""Rows in, validated part files out. `generate.py` shows the whole pass."""
