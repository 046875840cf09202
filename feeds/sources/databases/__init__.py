"""Sources that read a database. Each kind is its settings, and a client that knows its dialect."""
