"""The errors that reach a user."""


class VerirouteError(Exception):
    """Work cannot go on. The message names the place, the cause and, where known, the fix.

    A command prints it without a traceback. A service that raises it stops, and the messages it
    was handling stay in their topic.
    """


class TooLargeError(VerirouteError):
    """A message does not fit its topic. None of those that came with it was sent."""


class BadAnswerError(Exception):
    """An answer does not fit its task or its document. The message says what would be right."""
