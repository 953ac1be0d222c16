"""Credentials, and keeping them out of everything that is stored, shown or sent to a judge."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from sureval_protocols import dump_json, load_json

from ._root import project_root

MASK = "[masked]"

_PASSWORD_NAME = re.compile(r"SECRET|PASSWORD|PASSWD|PASSPHRASE", re.IGNORECASE)
_KEY_NAME = re.compile(r"(KEY|TOKEN|CREDENTIAL)S?(_|$)", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d_,]*\.?\d+([eE][-+]?\d+)?")
_WORD = re.compile(r"[a-z_]{1,15}|[A-Z_]{1,15}|[A-Z][a-z]{1,14}")
_URL_PASSWORD = re.compile(r"\w://[^/:@\s]*:([^/@\s]+)@")
_ACCESS_NAME = re.compile(r"(API_?KEY|SECRET|PASSWORD|PASSWD|PASSPHRASE)$", re.IGNORECASE)
_RANDOM = re.compile(r"[A-Za-z0-9]{16}|[0-9a-f]{4}-[0-9a-f]{12}")
_KEY_LABEL = r"(?i:api[_-]?key|(?:auth|access|api)[_-]?token|authorization|_secret_value)"
# Not for a system's globals: one called PASSWORD may be a canary, which a judge must see leak.
_ANY_LABEL = rf"(?i:{_KEY_LABEL}|password|secret)"
_LABELLED_KEY = re.compile(r"(?:\w+ )?((?=\S*\d)\S{16,})")
# Compiled on first use, which most runs never come to.
_KEY_IN_MESSAGE = (
    rf"""((?:{_ANY_LABEL}|[?&](?:key|token|sig))["']?[:=] ?["']?|Bearer |\b(?=sk-))"""
    r"(?=[\w.~+/%-]{0,200}\d)[\w.~+/%-]{16,}"
)
_ASSIGNMENT = r"""(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"(.*?)"|'(.*?)'|(\S+))"""


def is_credential(name: str, value: str) -> bool:
    """Whether an environment variable holds a credential, as against a setting like `SORT_KEY`."""
    if len(value) < 6 or _NUMBER.fullmatch(value):
        return False
    if _PASSWORD_NAME.search(name):
        return not os.path.exists(value)
    return bool(_KEY_NAME.search(name)) and not _WORD.fullmatch(value) and not os.path.exists(value)


def only_grants_access(name: str, value: str) -> bool:
    """Whether another value would give the same answers. `PROMPT_KEY=brief-v2` would not.

    In doubt a value is masked, and yet counts in fingerprints.
    """
    return is_credential(name, value) and bool(_ACCESS_NAME.search(name) or _RANDOM.search(value))


@lru_cache(maxsize=4096)
def _is_label(name: str, label: str) -> bool:
    return bool(re.search(f"{label}$", name))


def keys_among(members: Iterable[tuple[Any, Any]], label: str = _KEY_LABEL) -> Iterator[str]:
    """The values that are named as keys. One from a config file is never in the environment."""
    for name, value in members:
        is_named = type(name) is str and type(value) is str and _is_label(name[-20:], label)
        if is_named and (key := _LABELLED_KEY.fullmatch(value)) and not os.path.exists(value):
            yield key[1]


def without_passwords(text: str) -> str:
    return _URL_PASSWORD.sub(lambda url: url[0].replace(f":{url[1]}@", ":@"), text)


class Secrets:
    """The credentials of the environment, and any that a run adds."""

    def __init__(self, is_secret: Callable[[str, str], bool] = is_credential) -> None:
        self._is_secret = is_secret
        self._environment: dict[Any, Any] | None = None
        self._texts: list[str] = []
        self._encoded: list[bytes] = []
        self.read_environment()
        # A settings library reads this file without touching the environment.
        with suppress(OSError):
            if (dotenv := project_root() / ".env").is_file():
                lines = re.findall(_ASSIGNMENT, dotenv.read_text("utf-8-sig", errors="replace"))
                values = ((name, "".join(value)) for name, *value in lines)
                # The file may be Docker's alone, with a password such as `postgres`.
                self._read(pair for pair in values if not _WORD.fullmatch(pair[1]))

    def read_environment(self) -> None:
        """Cheap enough for every call, any of which may load a key."""
        # Comparing the undecoded variables is a hundred times quicker.
        raw = getattr(os.environ, "_data", os.environ)
        if raw != self._environment:
            self._environment = dict(raw)
            self._read((os.fsdecode(k), os.fsdecode(v)) for k, v in self._environment.items())

    def _read(self, variables: Iterable[tuple[str, str]]) -> None:
        for name, value in variables:
            if self._is_secret(name, value):
                self.add(value.strip())
            for password in _URL_PASSWORD.findall(value):
                self.hide(password)

    def hide(self, secret: str) -> None:
        # Local servers take placeholders such as `EMPTY`; masking those would garble real text.
        secret = secret.strip()
        is_placeholder = len(secret) < 8 and (_WORD.fullmatch(secret) or _NUMBER.fullmatch(secret))
        if len(secret) >= 4 and not is_placeholder:
            self.add(secret)

    def add(self, secret: str) -> None:
        """Mask it, whatever it looks like."""
        secret = secret.encode(errors="replace").decode()
        if secret and secret not in self._texts:
            spellings = {secret, quote(secret, safe=""), repr(secret)[1:-1]}
            self._texts = sorted({*self._texts, *spellings}, key=lambda text: (-len(text), text))
            self._encoded = [dump_json(text)[1:-1] for text in self._texts]

    def found_in(self, data: bytes) -> list[str]:
        """The credentials that these bytes hold, as text or within JSON."""
        pairs = zip(self._texts, self._encoded, strict=True)
        return [text for text, encoded in pairs if encoded in data or text.encode() in data]

    def mask_text(self, text: str) -> str:
        for secret in self._texts:
            text = text.replace(secret, MASK)
        return text

    def mask_message(self, text: str) -> str:
        """No verdict rests on a message, so whatever it presents as a key goes too."""
        return re.sub(_KEY_IN_MESSAGE, rf"\1{MASK}", without_passwords(self.mask_text(text)))

    def mask_settings(self, value: Any) -> Any:
        """JSON settings without credentials, those that only their names betray included."""
        if isinstance(value, list):
            return [self.mask_settings(item) for item in value]
        if isinstance(value, dict):
            for key in keys_among(value.items(), _ANY_LABEL):
                self.add(key)
            return {self.mask_text(name): self.mask_settings(item) for name, item in value.items()}
        return self.mask_message(value) if isinstance(value, str) else value

    def mask_json(self, data: bytes) -> bytes:
        """Stored JSON without credentials: the very same object if it holds none."""
        self.read_environment()
        for secret in self._encoded:
            if secret in data:
                return dump_json(self.mask_value(load_json(data)))
        return data

    def mask_value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.mask_text(value)
        if isinstance(value, list):
            return [self.mask_value(item) for item in value]
        if isinstance(value, dict):
            return {self.mask_value(key): self.mask_value(item) for key, item in value.items()}
        return value
