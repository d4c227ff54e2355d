"""Reads the S3 settings from the environment. obstore also reads the AWS_ variables itself."""

import configparser
import math
import os
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from demoreel.dataset.storage.caches import cache_root, user_folder
from demoreel.schemas.errors import InputError

_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_CREDENTIALS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)
# For each of a profile's keys, obstore's option and the variables that override it.
_IN_PROFILES: dict[str, tuple[str, tuple[str, ...]]] = {
    "aws_access_key_id": ("access_key_id", ()),
    "aws_secret_access_key": ("secret_access_key", ()),
    "aws_session_token": ("session_token", ()),
    "region": ("region", ("AWS_REGION", "AWS_DEFAULT_REGION")),
    "endpoint_url": ("endpoint", _ENDPOINTS),
}
_WATCHED = (
    *_ENDPOINTS,
    *_CREDENTIALS,
    *("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_SKIP_SIGNATURE"),
    *("AWS_EC2_METADATA_DISABLED", "XDG_CACHE_HOME", "XDG_STATE_HOME"),
    *("AWS_PROFILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_DEFAULT_REGION"),
    *("DEMOREEL_JOURNAL", "DEMOREEL_CACHE", "DEMOREEL_CACHE_MB", "DEMOREEL_RETRY_SECONDS"),
)


@dataclass(frozen=True, eq=False)
class Settings:
    endpoint: str | None  # None is Amazon's.
    is_anonymous: bool
    has_credentials: bool
    may_ask_instance: bool  # For credentials, as on EC2.
    retry_seconds: float
    journals: Path
    cache: Path
    cache_bytes: int
    options: dict[str, str] = field(repr=False)  # For obstore, from a profile.


def settings_now() -> Settings:
    """Return the current settings. The object stays the same until a variable changes."""
    return _settings(tuple(map(os.environ.get, _WATCHED)))


@lru_cache(maxsize=16)
def _settings(values: tuple[str | None, ...]) -> Settings:
    given = {name: value for name, value in zip(_WATCHED, values, strict=True) if value}

    def is_on(name: str) -> bool:
        return given.get(name, "").lower() in ("1", "true", "on", "yes", "y")

    def number(name: str, usual: float, least: float, most: float) -> float:
        try:
            value = float(given.get(name, usual))
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise InputError(f"{name} is a number from {least:,} to {most:,}, not {given[name]!r}.")
        return value

    is_anonymous, has_credentials = is_on("AWS_SKIP_SIGNATURE"), any(map(given.get, _CREDENTIALS))
    options = {} if has_credentials or is_anonymous else _from_profile(given)
    endpoint = next(filter(None, map(given.get, _ENDPOINTS)), options.get("endpoint"))
    if endpoint and not endpoint.startswith(("http://", "https://")):
        raise InputError("AWS_ENDPOINT_URL must begin with https:// or http://.")
    return Settings(
        endpoint=endpoint,
        is_anonymous=is_anonymous,
        has_credentials=has_credentials or "access_key_id" in options,
        may_ask_instance=not is_on("AWS_EC2_METADATA_DISABLED"),
        # A retry is not signed anew, and a signature lasts five minutes.
        retry_seconds=number("DEMOREEL_RETRY_SECONDS", 30, 0, 240),
        journals=user_folder("DEMOREEL_JOURNAL", "XDG_STATE_HOME", "~/.local/state"),
        cache=cache_root(),
        cache_bytes=int(number("DEMOREEL_CACHE_MB", 4000, 8, 8_000_000) * 1e6),
        options=options,
    )


def _from_profile(given: dict[str, str]) -> dict[str, str]:
    """Read the profile that `aws configure` saved, as obstore does not. Variables override it."""
    name, saved = given.get("AWS_PROFILE", "default"), dict[str, str]()
    for variable, usual, section in (
        ("AWS_CONFIG_FILE", "config", name if name == "default" else f"profile {name}"),
        ("AWS_SHARED_CREDENTIALS_FILE", "credentials", name),
    ):
        path = os.path.expanduser(given.get(variable, f"~/.aws/{usual}"))  # noqa: PTH111
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            parser.read(path)
        except (configparser.Error, ValueError):  # Its message would quote a secret.
            raise InputError(f"{path} is no file of AWS profiles. Correct it.") from None
        saved |= parser.items(section) if parser.has_section(section) else []
    if "AWS_PROFILE" in given and not saved.get("aws_access_key_id"):
        raise InputError(
            f"The AWS profile {name!r} has no keys. Check AWS_PROFILE, or if it signs in another "
            'way, run: eval "$(aws configure export-credentials --format env)"'
        )
    return {
        option: saved[key]
        for key, (option, variables) in _IN_PROFILES.items()
        if saved.get(key) and not any(map(given.get, variables))
    }
