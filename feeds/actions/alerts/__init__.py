"""Alerts: `raising.py` notices changes of state, `addressing.py` groups them into messages, `sending.py` sends."""
