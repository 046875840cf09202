"""What can be done. Each action takes an actor, checks the right, saves, audits, and queues after commit."""
