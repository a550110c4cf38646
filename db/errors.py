class SetupError(Exception):
    """The database cannot be opened. The message names the setting and the remedy."""


class UnavailableError(Exception):
    """A transaction failed and was rolled back. It may work later."""


class VersionError(Exception):
    """A model version cannot be used as asked. The message says why."""
