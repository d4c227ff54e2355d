"""Parses the URL of a store in a bucket."""

import re
import reprlib
from typing import Self

from demoreel.schemas.errors import InputError

SCHEME = "s3://"

_BUCKET = re.compile(r"[A-Za-z0-9][\w.-]{1,254}", re.ASCII)
_LONGEST = 512  # bytes; S3 allows a key 1,024, and a shard's files need some


class Url(str):
    """s3://BUCKET/PREFIX, with no slash at its end."""

    __slots__ = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        bucket, *parts = text[len(SCHEME) :].rstrip("/").split("/")
        if not _BUCKET.fullmatch(bucket):
            raise InputError(  # It is not repeated, since it may hold a password.
                f"An S3 store is named {SCHEME}BUCKET/PREFIX, and that is no bucket's name. The "
                "server goes in AWS_ENDPOINT_URL, and credentials in AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY."
            )
        if {"", ".", ".."} & {*parts} or not text.isprintable() or len(text.encode()) > _LONGEST:
            raise InputError(
                f"{reprlib.repr(text)} cannot name a store. Give a printable prefix of up to "
                f"{_LONGEST} bytes, with no part that is empty, '.' or '..'."
            )
        return cls(SCHEME + "/".join([bucket, *parts]))

    @property
    def bucket(self) -> str:
        return self.split("/")[2]

    @property
    def name(self) -> str:
        return self.rpartition("/")[2]

    def key(self, name: str) -> str:
        """Return the object key of a file in the store."""
        return "/".join([*self.split("/", 3)[3:], name]).rstrip("/")
