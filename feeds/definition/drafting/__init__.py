"""Feeds that are still being written in the browser: their shape, suggestions for them, and their preview."""
