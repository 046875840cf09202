"""Erasing a person: `asking.py` puts them on the list, and `search.py` finds and purges what held them."""
