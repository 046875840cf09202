"""What the clock sets going. `tick.py` is the way in."""
