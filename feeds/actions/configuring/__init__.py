"""A customer's settings: saving, freezing, going live and retiring."""
