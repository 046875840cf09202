"""The REST API: thin doors onto the actions. Only the URL configuration imports it."""
