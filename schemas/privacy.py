"""Finds credentials and local paths in values that are in the form of `schemas.plain`."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.plain import OPAQUE, WITHHELD

STARS = "***"
_SHORTEST_ECHO = 6  # A shorter credential would be found in other text by chance.
_ARGUMENTS = ("env_args", "reset_options", "start")
_DESCRIPTIONS = ("bridge", "metadata", "relabelled")
_PLAYERS = ("policy", "expert", "human")
_TEXTS = ("task", "error", "note")
TEXT_FACTS = (*_ARGUMENTS, *_DESCRIPTIONS, *_PLAYERS, *_TEXTS)

# A name is judged by its last words, once it is written as lower_case.
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")
_OWNERS = (
    "api|access|secret|private|auth|client|licen[cs]e|session|refresh|bearer|account|"
    "subscription|signing|hf|hub|github|wandb|openai|anthropic|aws"
)
_CREDENTIAL = re.compile(
    rf"(?:^|_)(?:(?:{_OWNERS})_?(?:key|token|secret)s?"
    r"|passwords?|passwd|passphrase|credentials?|authorization)$"
)
# These names are often harmless in an env's data, but seldom in its arguments.
_LIKELY = re.compile(r"(?:^|_)(?:token|secrets?|auth|cookies?|pwd|pass)$")
_OF_A_TOKENIZER = re.compile(r"(?:^|_)(?:pad|[be]os|unk|sep|cls|mask|start|end|stop)_token$")
_IN_A_QUERY = re.compile(r"(?:^|_)(?:key|sig|signature)$")

_USER_INFO = re.compile(r"(?<=://)[^\s/?#]{1,500}(?=@)")
_ASSIGNMENT = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{1,64}+)["']?\s{0,4}[=:]\s{0,4}(?:Bearer |Basic )?"""
    r"""(?=(?P<value>"[^"]{1,4000}"|'[^']{1,4000}'|[^\s&;,"')]{1,4000}))"""
)
_TOKEN = re.compile(
    r"\b(?:hf_[A-Za-z0-9]{30,}|sk-[\w-]{20,}|gh[opsur]_\w{30,}|github_pat_\w{30,}|AIza[\w-]{35}"
    r"|A[KS]IA[A-Z0-9]{16}\b|xox[abp]-[\w-]{10,}|eyJ[\w-]{8,500}+\.eyJ[\w-]++\.[\w-]+)"
    r"|(?<=Bearer )[\w.~+/=-]{8,}|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*"
)
_HINTS = ["://", "key", "token", "secret", "pass", "auth", "credential", "bearer ", "\\\\"]
_HINTS += ["hf_", "sk-", "_pat_", "ghp_", "aiza", "akia", "xox", "eyj", "~/", ":/"]
_SLASH_HINT = re.compile(r"/(?<![\w+/]/)[^\s/]+/")  # Base64 is full of other slashes.

# One component alone, as in "/give", is a game's command.
_PATH_START = r"(?:file://|~[\w.-]{0,32}[/\\]|[A-Za-z]:[/\\]|\\\\\w|/(?P<top>[\w.-]{1,255})/)"
_WHOLE_PATH = re.compile(rf"{_PATH_START}[^\n]*")
_PATH = re.compile(
    rf"""(?:(?P<quote>["'])|(?<![\w/.:~\\-])){_PATH_START}(?(quote)[^"'\n]*|[^\s"',;)]*)"""
)
_USUAL_TOPS = re.compile(
    "home|Users|root|tmp|var|mnt|media|data|scratch|opt|srv|usr|private|Volumes|work(space)?"
    "|content|kaggle|nfs|lustre|gpfs"
)


@dataclass
class Scrubber:
    """Removes credentials from one episode's values, and remembers them because envs repeat them.

    With `paths`, it also removes local paths.
    """

    paths: bool = False
    names: bool = True  # Whether a name such as "password" marks what follows it.
    found: set[str] = field(default_factory=set)

    def record(self, record: EpisodeRecord) -> EpisodeRecord:
        facts = {name: getattr(record, name) for name in TEXT_FACTS}
        return msgspec.structs.replace(record, **self.facts(facts))

    def facts(self, facts: dict[str, Any]) -> dict[str, Any]:
        """Clean `TEXT_FACTS`. A second pass finds copies of a credential that came before it."""
        clean = {name: self._fact(name, value) for name, value in facts.items()}
        return {name: self._fact(name, v) for name, v in clean.items()} if self.found else clean

    def value(self, plain: Any, is_argument: bool = False) -> Any:
        """Clean a value. An argument that loses any part is marked, so that replay asks for it."""
        match plain:
            case str():
                clean = self.text(plain, is_argument)
                return {WITHHELD: clean} if is_argument and clean != plain else clean
            case list():
                return self._items(plain, is_argument)
            case {"$array": _} | {"$bytes": _} | {"$withheld": _}:
                return plain
            case {"$repr": str(text)}:
                # A long repr has lost its middle, which may have named a credential after it.
                head = text[: text.index("...") + 3] if "..." in text[90:] else text
                return {OPAQUE: self.text(head, is_argument)}
            case dict():
                return {
                    self.text(key): self._named(key, item, is_argument)
                    for key, item in plain.items()
                }
        return plain

    def text(self, text: str, is_argument: bool = False) -> str:
        for secret in sorted(self.found, key=len, reverse=True):
            text = text.replace(secret, STARS)
        text = _TOKEN.sub(self._starred, _USER_INFO.sub(self._starred, text))
        text = self._without_assigned(text, is_argument)
        if not self.paths:
            return text
        if (whole := _WHOLE_PATH.fullmatch(text)) and _is_local(whole, is_argument):
            return _stand_in(text)
        return _PATH.sub(lambda path: _without_path(path, is_argument), text)

    def json(self, text: str) -> str:
        """Clean a step's JSON. Most JSON has nothing suspect in it, and is not parsed."""
        if not self.suspects(text):
            return text
        try:
            plain = msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError):
            return self.text(text)
        clean = replace(self, names=self.paths).value(plain)  # A recording keeps an env's data.
        return text if clean == plain else msgspec.json.encode(clean).decode()

    def suspects(self, text: str) -> bool:
        """Test quickly for anything to clean. Recording tests only for URLs and known secrets."""
        if any(_echoes(secret, text) for secret in self.found):
            return True
        if not self.paths:
            return "://" in text
        return any(map(text.lower().__contains__, _HINTS)) or bool(_SLASH_HINT.search(text))

    def _fact(self, name: str, value: Any) -> Any:
        if name == "task":  # It may well say "enter the password: 1234".
            return value and replace(self, names=False).text(value)
        clean = self.text if isinstance(value, str) else self.value
        return value and clean(value, name in _ARGUMENTS or name in _PLAYERS)

    def _items(self, items: list[Any], is_argument: bool) -> list[Any]:
        """Clean a list, in which a value may follow its name, as in a pair or a command line."""
        names = ["", *items[:-1]]
        return [
            self._named(name, item, is_argument)
            if isinstance(name, str) and (len(items) == 2 or name.startswith("-"))
            else self.value(item, is_argument)
            for name, item in zip(names, items, strict=False)
        ]

    def _named(self, name: str, plain: Any, is_argument: bool) -> Any:
        is_set = plain not in (None, "", {WITHHELD: STARS}) and not isinstance(plain, bool)
        if is_set and self.names and _is_credential(name, is_argument):
            self._remember(_texts_in(plain))
            return {WITHHELD: STARS}
        return self.value(plain, is_argument)

    def _without_assigned(self, text: str, is_argument: bool) -> str:
        """Hide values as in `password=...`, in a URL's query, a connection string or a `repr`."""
        pieces, done = [], 0
        for match in _ASSIGNMENT.finditer(text):
            (start, stop), name = match.span("value"), match["name"]
            if text[match.start() - 1 : match.start()] in ("?", "&"):
                is_secret = _is_credential(name, True) or bool(_IN_A_QUERY.search(_words_of(name)))
            else:
                is_secret = self.names and _is_credential(name, is_argument)
            if is_secret and start >= done and match["value"] != "None":
                self._remember([match["value"].strip("\"'")])
                pieces += [text[done:start], STARS]
                done = stop
        return "".join([*pieces, text[done:]])

    def _starred(self, match: re.Match[str]) -> str:
        self._remember([match[0], match[0].rpartition(":")[2]])
        return STARS

    def _remember(self, secrets: Iterable[str]) -> None:
        self.found.update(secret for secret in secrets if len(secret) >= _SHORTEST_ECHO)


@lru_cache(maxsize=4096)
def _is_credential(name: str, is_argument: bool) -> bool:
    words = _words_of(name)
    is_likely = is_argument and _LIKELY.search(words) and not _OF_A_TOKENIZER.search(words)
    return bool(is_likely or _CREDENTIAL.search(words))


def _words_of(name: str) -> str:
    return _WORD_BREAK.sub("_", name[-100:]).lower()


def _texts_in(plain: Any) -> list[str]:
    if isinstance(plain, dict | list):
        items = plain.values() if isinstance(plain, dict) else plain
        return [text for item in items for text in _texts_in(item)]
    return [plain] if isinstance(plain, str) else []


def _echoes(secret: str, json_text: str) -> bool:
    return secret in json_text or msgspec.json.encode(secret)[1:-1].decode() in json_text


def _without_path(path: re.Match[str], is_argument: bool) -> str:
    quote = path["quote"] or ""
    return quote + _stand_in(path[0][len(quote) :]) if _is_local(path, is_argument) else path[0]


def _is_local(path: re.Match[str], is_argument: bool) -> bool:
    """Say whether a path is on disk. In an env's data, "/camera/left" may be a topic instead."""
    return is_argument or not path["top"] or _is_top_folder(path["top"])


@lru_cache(maxsize=256)
def _is_top_folder(name: str) -> bool:
    return bool(_USUAL_TOPS.fullmatch(name)) or Path("/", name).is_dir()


def _stand_in(path: str) -> str:
    """Replace a path with its hash, so that two policies' paths still differ."""
    return f"<path {hashlib.sha256(path.encode()).hexdigest()[:6]}>"
