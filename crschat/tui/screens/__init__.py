"""The chat's screens, one to a file."""
