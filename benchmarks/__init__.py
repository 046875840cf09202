"""Feedport beside its peers. `python -m benchmarks --help` lists the parts; docs/speed.md has the method."""

import os

import django

# The tests' settings, which make sure that nothing can reach a real service. `inside.py` brings others.
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
django.setup()
