"""The base of every error meant for a user."""


class CrschatError(Exception):
    """Bad usage or input. The message is one line that names the cause and the cure."""
