"""The one exception that users are meant to read."""


class BardError(ValueError):
    """Bad input or a bad option. The message names the cause and, where there is one, the fix."""
