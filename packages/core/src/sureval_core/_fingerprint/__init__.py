"""What a function's results depend on, in the manner of a compiler cache.

Its code and state in memory give a key. What it loads and reads are its dependencies: they are
stored with its results, which are reused only while every one still holds.
"""

from ._audit import UNWATCHED, watching
from ._dependencies import CHANGED, SERVICE, holds
from ._fingerprint import Fingerprint, Scope, StoredFingerprint
from ._places import is_ours, is_project_class

__all__ = [
    "CHANGED",
    "SERVICE",
    "UNWATCHED",
    "Fingerprint",
    "Scope",
    "StoredFingerprint",
    "holds",
    "is_ours",
    "is_project_class",
    "watching",
]
