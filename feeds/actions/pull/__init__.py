"""Serving partners that fetch their files: credentials, which day answers a date, and each request."""
