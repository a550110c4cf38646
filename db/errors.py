class SetupError(Exception):
    """The database cannot be opened. The message names the setting and the remedy."""


class CannotOpenError(SetupError):
    def __init__(self, where: str, reason: str) -> None:
        super().__init__(f"Cannot open the database {where} ({reason}). Check EEM_DATABASE_URL.")
        self.reason = reason


class WrongKeyError(SetupError):
    """The operator's key does not unlock the database."""


class BackupError(Exception):
    """A backup cannot be made or restored, and nothing was changed. The message says why."""


class UnavailableError(Exception):
    """A transaction failed and was rolled back. It may work later."""


class VersionError(Exception):
    """A model version cannot be used as asked. The message says why."""
