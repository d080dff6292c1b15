"""The failures that are told to a user as they are, without a traceback."""


class GatewayError(Exception):
    """A failure whose message says what failed, on what, and what to do."""


class UsageError(GatewayError):
    """The command line or the configuration is wrong."""


class Incomplete(GatewayError):
    """No whole answer can be given; the message is the reason."""
