"""Credentials, and keeping them out of everything that is stored, shown or sent to a judge."""

import os
import re
from typing import Any
from urllib.parse import quote

from sureval_protocols import dump_json, load_json

MASK = "[masked]"

_PASSWORD_NAME = re.compile(r"SECRET|PASSWORD|PASSWD|PASSPHRASE", re.IGNORECASE)
_KEY_NAME = re.compile(r"(KEY|TOKEN|CREDENTIAL)S?(_|$)", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d_,]*\.?\d+([eE][-+]?\d+)?")
_WORD = re.compile(r"[a-z_]{1,15}|[A-Z_]{1,15}|[A-Z][a-z]{1,14}")
_URL_PASSWORD = re.compile(r"\w://[^/:@\s]*:([^/@\s]+)@")


def is_credential(name: str, value: str) -> bool:
    """Whether an environment variable holds a credential, as against a setting like `SORT_KEY`."""
    if len(value) < 6 or _NUMBER.fullmatch(value):
        return False
    if _PASSWORD_NAME.search(name):
        return not os.path.exists(value)
    return bool(_KEY_NAME.search(name)) and not _WORD.fullmatch(value) and not os.path.exists(value)


class Secrets:
    """The credentials of the environment, and any that a run adds."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._encoded: list[bytes] = []
        self.read_environment()

    def read_environment(self) -> None:
        for name, value in os.environ.items():
            if is_credential(name, value):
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

    def mask_json(self, data: bytes) -> bytes:
        """Stored JSON without credentials: the very same object if it holds none."""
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
