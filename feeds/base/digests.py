"""What is stored in place of a token or password that Feedport made."""

import hashlib


def secret_digest(secret: str) -> str:
    """With no salt or stretching: these secrets are long and random, and are looked up by their digest."""
    return hashlib.sha256(secret.encode()).hexdigest()
