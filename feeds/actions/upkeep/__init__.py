"""An operator's work: keys, backups, retention, health, and erasing a customer."""
