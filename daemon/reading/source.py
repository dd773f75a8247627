"""One file or pipe, decompressed and decoded as it streams."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import os
import select
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from gampo.daemon.errors import GampoError, UsageError
from gampo.daemon.reading.limits import MAX_MESSAGE_BYTES

STANDARD_INPUT = "<stdin>"
COMPRESSED_SUFFIXES = (".gz", ".xz", ".bz2")

_BLOCK_BYTES = 2**18
_WIDE_SNIFFED_BYTES = 8
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# charset_normalizer's usual bound on how garbled a reading may look.
_MAX_CHAOS = 0.2
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_UNREAD_FORMATS = {
    b"PK\3\4": "a zip archive or an Excel workbook; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel or Outlook file; save it as CSV or .eml",
    b"PAR1": "Parquet; export it as JSON Lines or CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; pipe it in with `zstdcat`",
    b"SQLite format 3\0": "a SQLite database; export it as JSON Lines or CSV",
    b"%PDF-": "a PDF; save its text",
}
_TAR_MAGIC = slice(257, 263)


class _Counted(io.RawIOBase):
    """Reports how many bytes have been taken from the file."""

    def __init__(self, file: Any, on_progress: Callable[[int], None] | None) -> None:
        self._file, self._on_progress, self._position = file, on_progress, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._file.readinto1(buffer)
        self._position += count
        if self._on_progress:
            self._on_progress(self._position)
        return count


class Source:
    """`head` is the first block, for telling the format. The iterators begin with it."""

    def __init__(self, name: str, stream: Any, encoding: str | None, would_wait: Callable[[], bool]) -> None:
        self.name = name
        self._stream, self._encoding, self._would_wait = stream, encoding, would_wait
        # Called just before the last line that can be had without waiting.
        self.on_drained: Callable[[], None] | None = None
        self.head = b""
        while len(self.head) < _BLOCK_BYTES and (more := self._read()):
            self.head += more
            if b"\n" in self.head.lstrip() and would_wait():
                break
        for magic, what in _UNREAD_FORMATS.items():
            if self.head.startswith(magic):
                raise GampoError(f"{name} is {what}")
        if self.head[_TAR_MAGIC] in (b"ustar\0", b"ustar "):
            raise GampoError(f"{name} is a tar archive; unpack it and name the folder")

    def _read(self) -> bytes:
        try:
            block: bytes = self._stream.read1(_BLOCK_BYTES)
            # A block ends with its line, and so not inside a character. UTF-16 is told by its first bytes.
            if block and not block.endswith(b"\n") and b"\0" not in block[:_WIDE_SNIFFED_BYTES]:
                block += self._stream.readline(_BLOCK_BYTES)
        except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
            raise GampoError(f"{self.name} is cut short or damaged ({error}); fetch it again") from None
        return block

    def _blocks(self) -> Iterator[bytes]:
        return chain((self.head,), iter(self._read, b""))

    def _encoding_of(self, block: bytes) -> str:
        if self._encoding:
            return self._encoding
        from charset_normalizer import from_bytes

        # The library's own ranking takes one short UTF-8 file in 25 for Windows-1252, so the order is ours.
        for match in sorted(
            from_bytes(block, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf),
            key=lambda match: "utf_8" not in match.could_be_from_charset,
        ):
            encoding = "utf_8" if "utf_8" in match.could_be_from_charset else match.encoding
            if match.bom or (
                b"\0" not in block[:_WIDE_SNIFFED_BYTES] and (encoding == "utf_8" or match.chaos < _MAX_CHAOS)
            ):
                self._encoding = encoding
                return encoding
        raise UsageError(f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252; name its --encoding")

    def _is_wide(self) -> bool:
        return b"\0" in self.head[:_WIDE_SNIFFED_BYTES] or self.head.startswith(_UTF16_MARKS)

    def mail_blocks(self) -> Iterator[bytes]:
        """Each mail names its own charset, so only a file that a Windows tool widened is decoded here."""
        if self._is_wide():
            return (text.encode(errors="replace") for text in self.texts())
        if b"\n" not in self.head:
            return (block.replace(b"\r", b"\n") for block in self._blocks())
        return self._blocks()

    def head_as_utf8(self) -> bytes:
        if not self._is_wide():
            head = self.head.removeprefix(codecs.BOM_UTF8)
            return head if b"\n" in head else head.replace(b"\r", b"\n")
        return (
            self.head.decode(self._encoding_of(self.head), "replace")
            .lstrip("\ufeff")
            .encode(errors="replace")
        )

    def texts(self) -> Iterator[str]:
        """Bytes that do not decode become lone surrogates, so that only their own row fails."""
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        decoder = None
        for block in chain(self._blocks(), (b"",)):
            # ASCII says nothing about the encoding, so the choice waits for the first other byte.
            if decoder is None and (
                self._encoding or not block.isascii() or b"\0" in block[:_WIDE_SNIFFED_BYTES]
            ):
                decoder = codecs.getincrementaldecoder(self._encoding_of(block))("surrogateescape")
            try:
                text = decoder.decode(block, not block) if decoder else block.decode()
            except UnicodeError:
                raise UsageError(f"{self.name} is not valid {self._encoding}; name its --encoding") from None
            yield newlines.decode(text, not block)

    def lines(self) -> Iterator[str]:
        """Lines without their ends. One past the size limit is cut short, but stays past it."""
        started: list[str] = []
        size = 0
        for text in self.texts():
            *lines, unfinished = text.split("\n")
            if lines:
                lines[0] = "".join([*started, lines[0]]).removeprefix("\ufeff")
                started, size = [], 0
                last = len(lines) - 1
                while last and not lines[last].strip():
                    last -= 1
                yield from lines[:last]
                if self.on_drained and self._would_wait():
                    self.on_drained()
                yield from lines[last:]
            if size <= MAX_MESSAGE_BYTES:
                started.append(unfinished)
                size += len(unfinished)
        if size:
            yield "".join(started).removeprefix("\ufeff")


def _would_wait(file: Any) -> bool:
    try:
        return not file.seekable() and (os.name != "posix" or not select.select([file], [], [], 0)[0])
    except (OSError, ValueError):
        return False


@contextmanager
def open_source(
    path: Path | str,
    encoding: str | None,
    on_progress: Callable[[int], None] | None = None,
) -> Iterator[Source]:
    piped = str(path) == "-"
    try:
        file: Any = sys.stdin.buffer if piped else Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise GampoError(f"cannot read {path}: {error.strerror}") from None

    try:
        stream = io.BufferedReader(_Counted(file, on_progress))
        start = stream.peek()
        unpack = next((opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), None)
        name = STANDARD_INPUT if piped else str(path)
        yield Source(name, unpack(stream) if unpack else stream, encoding, lambda: _would_wait(file))
    finally:
        if not piped:
            file.close()
