"""Asking for runs and steering them. `running` then does the work."""
