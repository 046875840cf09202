"""Reaching a connection's destination: testing it, policies, hosted buckets and the daily check."""
