"""Which faults a run injects."""

import random
from itertools import cycle, islice

STAGES = ("claim", "read", "map", "validate", "compress", "archive", "deliver", "verify", "notify", "record")
# Of each thousand.
SHARES = {
    **{f"kill in {stage}": 18 for stage in STAGES},
    **{f"freeze in {stage}": 6 for stage in STAGES},
    "freeze until re-exported": 15,
    "kill a worker's parent": 6,
    "fill the scratch disk": 35,
    "flush Redis": 40,
    "restart Redis": 4,
    "restart the database": 10,
    "kill one of two beats": 5,
    "repeat messages": 80,
    "re-export during a run": 100,
    "cut a request": 60,
    "cut an answer": 75,
    "stall": 80,
    "answer 429": 125,
    "answer 500": 125,
}


def draw(options):
    """One of each kind, then the rest by their shares."""
    chance, kinds = random.Random(options.seed), options.only or list(SHARES)
    chance.shuffle(kinds)
    pool = [kind for kind in kinds for _ in range(SHARES[kind] - 1)]
    chance.shuffle(pool)
    faults = list(islice(cycle(kinds + pool), options.faults))
    chance.shuffle(faults)
    return faults
