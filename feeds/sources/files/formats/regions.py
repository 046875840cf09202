"""Where a customer is, for the guess at an encoding. A few letters cannot tell: one byte is £ or Ł."""

# A country's domain, as chardetng takes it, stands for all that share its Windows code page.
CITIES = {
    "cz": "Belgrade Bratislava Bucharest Budapest Chisinau Ljubljana Podgorica Prague Sarajevo Tirane Warsaw Zagreb",
    "lt": "Riga Tallinn Vilnius",
    "tr": "Istanbul",
    "gr": "Athens Nicosia",
    "ru": "Almaty Kiev Kyiv Minsk Moscow Skopje Sofia",
    "il": "Jerusalem",
    "jp": "Tokyo",
    "kr": "Seoul",
    "cn": "Shanghai",
    "tw": "Hong_Kong Taipei",
    "th": "Bangkok",
}
WESTERN = "uk"


def domain_of(zone: str) -> bytes:
    city = zone.rpartition("/")[2]
    return next((domain for domain, cities in CITIES.items() if city in cities.split()), WESTERN).encode()
