"""Bodies as they lie in the store: compressed when that pays."""

import threading
from typing import TypeVar

import zstandard

from sureval_protocols import EvidenceError, Record

R = TypeVar("R", bound=Record)

_WORTH_COMPRESSING = 400


class _Codec(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1, write_checksum=True).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codec = _Codec()


def pack(body: bytes) -> bytes:
    if len(body) < _WORTH_COMPRESSING and not body.startswith(zstandard.FRAME_HEADER):
        return body
    return _codec.compress(body)


def unpack(data: bytes) -> bytes:
    if not data.startswith(zstandard.FRAME_HEADER):
        return data
    try:
        return _codec.decompress(data)
    except zstandard.ZstdError as error:
        raise EvidenceError(f"The store holds a damaged record ({error}).") from None


def pack_record(record: Record) -> bytes:
    return pack(record.__pydantic_serializer__.to_json(record))


def unpack_record(kind: type[R], data: bytes) -> R:
    try:
        return kind.model_validate_json(unpack(data))
    except ValueError:
        raise EvidenceError(f"The store holds a damaged {kind.__name__} record.") from None
