"""What every plain package shares: errors, declared settings and the limits set by the host."""
