"""The operator's password, and the sessions that it opens."""

import hmac
import logging
import os
import secrets
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bot.conversation.limits import RateLimit
from bot.errors import UserError
from bot.settings import MIN_PASSWORD_LENGTH, Settings

log = logging.getLogger(__name__)

COOKIE = "eem_session"
SESSION = timedelta(hours=12)
_TRIES_A_MINUTE = 10


@dataclass
class Session:
    expires_at: datetime
    # Every form carries this, which another site cannot read.
    csrf: str = field(default_factory=secrets.token_urlsafe, repr=False)
    # Shown once, on the next page.
    notice: str = field(default="", repr=False)


def matches(given: str, secret: str) -> bool:
    return hmac.compare_digest(*(text.encode(errors="replace") for text in (given, secret)))


class Logins:
    """In memory, so a restart, as after a change of password, logs everyone out."""

    def __init__(self, password: str) -> None:
        self._password = password
        self._sessions: dict[str, Session] = {}
        self.tries = RateLimit(_TRIES_A_MINUTE)

    def open(self, password: str, now: datetime) -> str | None:
        """The cookie of a new session, if the password is right."""
        if not matches(password.strip(), self._password):
            return None
        self._sessions = {key: s for key, s in self._sessions.items() if s.expires_at > now}
        cookie = secrets.token_urlsafe()
        self._sessions[cookie] = Session(now + SESSION)
        return cookie

    def find(self, cookie: str, now: datetime) -> Session | None:
        session = self._sessions.get(cookie)
        return session if session and session.expires_at > now else None

    def close(self, cookie: str) -> None:
        self._sessions.pop(cookie, None)


def password(settings: Settings) -> str:
    """EEM_WEB_PASSWORD, or else a random one in a file beside the key."""
    if settings.web_password:
        return settings.web_password.get_secret_value()
    path = settings.secret_key_file.with_name("web-password")
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(secrets.token_urlsafe(18) + "\n")
        found = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise UserError(
            f"Cannot use the dashboard's password file {path} ({error.strerror}). "
            "Set EEM_WEB_PASSWORD."
        ) from None
    if len(found) < MIN_PASSWORD_LENGTH:
        raise UserError(f"{path} holds no password of {MIN_PASSWORD_LENGTH} characters.")
    log.info("The dashboard's password is in %s", path)
    return found
