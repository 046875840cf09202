"""A run, as a worker does it. `work.py` shows the whole way: claim, generate, judge, ship, record."""
