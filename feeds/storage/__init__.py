"""Feedport's own files. Areas can be pickled, and need no models, so that a child process can read them."""
