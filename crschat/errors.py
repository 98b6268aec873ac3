"""The base of every error meant for a user."""

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
"""What taking stored data apart raises when it has the wrong shape."""


class CrschatError(Exception):
    """Bad usage or input. The message is one line that names the cause and the cure."""
