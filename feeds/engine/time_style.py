from dataclasses import dataclass


@dataclass(frozen=True)
class TimeStyle:
    """How a partner writes a time. The default is RFC 3339 in UTC."""

    separator: str = "T"
    suffix: str = "Z"
    zone: str = "UTC"
