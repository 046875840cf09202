"""Feedport beside its peers. `python -m benchmarks --help` lists the parts; docs/speed.md has the method."""
