"""Settings, from the environment or `.env`. docs/settings.md describes each."""

import re
from datetime import datetime, time
from pathlib import Path
from typing import Annotated, Literal, Self, get_args
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from platformdirs import user_config_path, user_data_path
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from bot import env_file
from bot.errors import UserError
from bot.lambdas import parse_lambda
from bot.platforms.base import Platform
from engine.decoding.methods import DEFAULT_METHOD, Method, MethodName

MIN_SECRET_LENGTH = 16
MIN_PASSWORD_LENGTH = 12
ENV_FILE = Path(".env")
ENV_ENCODING = "utf-8-sig"

HomePath = Annotated[Path, AfterValidator(Path.expanduser)]
LogLevel = Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="EEM_",
        env_file=ENV_FILE,
        env_file_encoding=ENV_ENCODING,
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
        str_strip_whitespace=True,
    )

    discord_token: SecretStr | None = Field(None, validation_alias="DISCORD_TOKEN")
    telegram_token: SecretStr | None = Field(None, validation_alias="TELEGRAM_TOKEN")
    telegram_api_url: str | None = Field(None, validation_alias="TELEGRAM_API_URL")

    # A subfolder, as macOS and Windows keep data and configuration, and so the key, in one place.
    data_dir: HomePath = Field(default_factory=lambda: user_data_path("eem") / "data")
    database_url: SecretStr | None = None
    secret_key: SecretStr | None = None
    secret_key_file: HomePath = Field(
        default_factory=lambda: user_config_path("eem") / "secret.key"
    )
    previous_secret_key: SecretStr | None = None
    discord_training_permitted: bool = False
    privacy_url: str | None = Field(None, max_length=200)
    operator: str | None = Field(None, max_length=200)
    contact: str | None = Field(None, max_length=200)

    model_size: str | None = None
    model: str | None = None
    default_lambda: Annotated[float, BeforeValidator(lambda x: parse_lambda(str(x)))] = 1.0
    helplines: str | None = Field(None, max_length=1000)
    search: Annotated[MethodName, BeforeValidator(lambda x: x.strip().lower())] = (
        DEFAULT_METHOD.name
    )
    norms: HomePath | None = None

    retrain_nightly: bool = True
    retrain_at: time = time(3, 30)
    retrain_zone: str = "UTC"
    retrain_minutes: float = Field(30, ge=1, le=1200)
    retrain_min_new: PositiveInt = 50
    retrain_needs_approval: bool = False
    explore_share: float = Field(0.3, ge=0, le=0.5)
    control_share: float = Field(0.1, ge=0, le=0.5)

    web: bool = True
    web_host: str = "127.0.0.1"
    web_port: int = Field(8470, ge=0, le=65535)
    web_url: str | None = None
    web_password: SecretStr | None = None

    webhook_url: str | None = None
    webhook_secret: SecretStr | None = None
    webhook_host: str = "127.0.0.1"
    webhook_port: int = Field(8471, ge=1, le=65535)
    webhook_peers: Annotated[tuple[str, ...], NoDecode] = ()
    shard: int = Field(0, ge=0)
    shard_count: PositiveInt = 1

    member_rate: PositiveInt = 20
    chat_rate: PositiveInt = 120
    queue_size: PositiveInt = 64
    reply_deadline: float = Field(30, gt=0, le=3600)
    log_level: LogLevel = "INFO"

    @field_validator("telegram_api_url", "privacy_url", "web_url", "webhook_url")
    @classmethod
    def _is_web_address(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("must be an address that starts with http:// or https://")
        return url

    @field_validator("webhook_peers", mode="before")
    @classmethod
    def _are_web_addresses(cls, value: str | tuple[str, ...]) -> list[str | None]:
        addresses = re.findall(r"[^\s,;]+", value) if isinstance(value, str) else value
        return [cls._is_web_address(address) for address in addresses]

    @field_validator("webhook_secret")
    @classmethod
    def _suits_telegram(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret and not re.fullmatch(r"[A-Za-z0-9_-]{16,256}", secret.get_secret_value()):
            raise ValueError("must be 16 to 256 of the characters A-Z, a-z, 0-9, _ and -")
        return secret

    @field_validator("web_url")
    @classmethod
    def _is_a_root(cls, url: str | None) -> str | None:
        if url is not None and urlsplit(url).path.strip("/"):
            raise ValueError("must have no path, as the dashboard needs a host or port of its own")
        return url

    @field_validator("secret_key", "web_password")
    @classmethod
    def _is_long_enough(cls, key: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        least = MIN_SECRET_LENGTH if info.field_name == "secret_key" else MIN_PASSWORD_LENGTH
        if key is not None and len(key) < least:
            raise ValueError(f"must have at least {least} characters")
        return key

    @field_validator("retrain_at", mode="before")
    @classmethod
    def _is_a_time_of_day(cls, value: str | time) -> time:
        if isinstance(value, time):
            return value
        try:
            return datetime.strptime(value.strip(), "%H:%M").time()
        except ValueError:
            raise ValueError("must be a time on the 24-hour clock, such as 03:30") from None

    @field_validator("retrain_zone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("must be a time zone's name, such as Europe/Berlin") from None
        return name

    @field_validator("model_size")
    @classmethod
    def _is_a_size(cls, size: str | None) -> str | None:
        if size is not None:
            from engine.models.catalog import SIZES

            size = size.lower()
            if size not in SIZES:
                raise ValueError(f"must be {' or '.join(SIZES)}")
        return size

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.webhook_url and not self.webhook_secret:
            raise ValueError("EEM_WEBHOOK_SECRET: is needed, or anyone could post as Telegram")
        if self.shard >= self.shard_count:
            raise ValueError("EEM_SHARD: counts from 0, and must be less than EEM_SHARD_COUNT")
        database = self.database_url.get_secret_value() if self.database_url else ""
        if self.shard_count > 1 and not database.startswith("postgres"):
            raise ValueError(
                "EEM_SHARD_COUNT: several processes need a PostgreSQL EEM_DATABASE_URL"
            )
        if self.webhook_url and (len(self.webhook_peers) or 1) != self.shard_count:
            raise ValueError("EEM_WEBHOOK_PEERS: must list as many addresses as EEM_SHARD_COUNT")
        return self

    @property
    def has_token(self) -> bool:
        return bool(self.discord_token or self.telegram_token)

    @property
    def chosen_model(self) -> str | None:
        return self.model or self.model_size

    @property
    def search_method(self) -> Method:
        fetched = self.data_dir / "corpora" / "affect" / "lexicons" / "BRM-emot-submit.csv"
        return Method(self.search, self.norms or fetched)

    @property
    def training_platforms(self) -> list[Platform]:
        """Discord's developer policy forbids training on its messages without its permission."""
        return [p for p in get_args(Platform) if p != "discord" or self.discord_training_permitted]

    @property
    def web_address(self) -> str:
        return self.web_url or http_address(self.web_host, self.web_port)

    @property
    def secrets(self) -> list[str]:
        return [v.get_secret_value() for _, v in self if isinstance(v, SecretStr) and v]


def http_address(host: str, port: int) -> str:
    host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}"


def variable(field: str) -> str:
    """The environment variable behind a field, or behind its alias."""
    known = Settings.model_fields.get(field)
    return str(known.validation_alias or f"EEM_{field}").upper() if known else field.upper()


def load_settings() -> Settings:
    try:
        env_file.check(ENV_FILE, ENV_ENCODING, [*map(variable, Settings.model_fields)])
        return Settings()  # type: ignore[call-arg]
    except ValidationError as error:
        # Without the value, which may be a secret.
        problems = [
            "".join(f"{variable(str(field))}: " for field in problem["loc"][:1])
            + problem["msg"].removeprefix("Value error, ")
            for problem in error.errors()
        ]
        raise UserError("; ".join(problems) + ".") from None
    except (UnicodeError, OSError) as error:
        raise UserError(
            f"Cannot read .env ({type(error).__name__}). Save it as readable UTF-8 text."
        ) from None
