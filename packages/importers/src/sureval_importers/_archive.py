"""Zip archives whose members may be Zstandard, read within limits."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import zstandard

from sureval_protocols import ConfigError

MAX_MEMBER_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 16 * 2**30
MAX_RATIO = 500
_ANY_RATIO_BELOW = 32 * 2**20
_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, zstandard.ZstdError, struct.error),
    *(EOFError, NotImplementedError, OSError, OverflowError, RuntimeError, ValueError),
)


@contextmanager
def open_archive(path: Path) -> Iterator["Archive"]:
    with path.open("rb") as file:
        yield Archive(path, file)


class Archive:
    """No member is unpacked past its stated size, so the limits are checked before any is."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        with self._undamaged():
            self._zip = zipfile.ZipFile(file)
        # A member that was written again replaces the earlier one.
        self.names = {member.filename: member for member in self._zip.infolist()}
        sizes = [member.file_size for member in self.names.values()]
        plausible = max(_ANY_RATIO_BELOW, MAX_RATIO * path.stat().st_size)
        if max(sizes, default=0) > MAX_MEMBER_BYTES:
            raise self._too_large(f"{MAX_MEMBER_BYTES // 2**20} MB for one member")
        if sum(sizes) > MAX_UNPACKED_BYTES:
            raise self._too_large(f"{MAX_UNPACKED_BYTES // 2**30} GB")
        if sum(sizes) > plausible:
            raise self._too_large(f"{MAX_RATIO} times its own size")

    def read(self, name: str) -> bytes:
        member = self.names[name]
        with self._undamaged():
            if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                with self._zip.open(member) as stream:
                    data = stream.read(member.file_size + 1)
            elif member.compress_type == _ZSTANDARD:
                data = self._read_zstandard(member)
            else:
                raise zipfile.BadZipFile(f"compression method {member.compress_type}")
            if len(data) != member.file_size or zlib.crc32(data) != member.CRC:
                raise zipfile.BadZipFile(f"{name} does not match its checksum")
        return data

    def _read_zstandard(self, member: zipfile.ZipInfo) -> bytes:
        # `zipfile` knows this method only from Python 3.14.
        self._file.seek(member.header_offset)
        self._file.seek(sum(_LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size))), 1)
        packed = self._file.read(min(member.compress_size, 2 * member.file_size + 1024))
        stream = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        return stream.read(member.file_size + 1)

    def _too_large(self, limit: str) -> ConfigError:
        return ConfigError(
            f"{self._path}: unpacks to more than the limit of {limit}. "
            "Export its scores as CSV or JSON Lines."
        )

    @contextmanager
    def _undamaged(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise ConfigError(
                f"{self._path}: the archive is damaged ({error!s:.200}). Copy or export it again."
            ) from None
