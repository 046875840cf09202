"""Made-up shops whose history real runs produce. Each file in `definitions/` is applied as it stands."""
