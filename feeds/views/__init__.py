"""The portal's pages: thin doors onto the actions."""
