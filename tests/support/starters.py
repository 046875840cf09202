def fitting(partner, columns):
    """The partner's starters that find every column that they need, by key."""
    return {key: starter for key, starter in partner.starters.items() if not starter.missing(columns)}
