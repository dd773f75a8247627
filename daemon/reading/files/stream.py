"""One file or pipe, decompressed and decoded as it streams."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import select
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

from gampo.daemon.common.encodings import encoding_of, has_early_zero
from gampo.daemon.common.errors import GampoError, UsageError
from gampo.daemon.reading.limits import MAX_MESSAGE_BYTES

STANDARD_INPUT = "<stdin>"
COMPRESSED_SUFFIXES = (".gz", ".xz", ".bz2")

_BLOCK_BYTES = 2**18
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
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


class InputStream:
    """`head` is the first block, for telling the format. The iterators begin with it."""

    def __init__(
        self, name: str, file: Any, encoding: str | None, on_progress: Callable[[int], None]
    ) -> None:
        self.name, self._file, self._encoding, self._on_progress = name, file, encoding, on_progress
        start = file.peek()
        unpack = next((opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), None)
        self._stream, self._position = unpack(file) if unpack else file, 0
        # Called just before the last line that can be had without waiting.
        self.on_drained: Callable[[], None] | None = None
        self.head = b""
        while len(self.head) < _BLOCK_BYTES and (more := self._read()):
            self.head += more
            if b"\n" in self.head.lstrip() and self._would_wait():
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
            if block and not block.endswith(b"\n") and not has_early_zero(block):
                block += self._stream.readline(_BLOCK_BYTES)
        except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
            raise GampoError(f"{self.name} is cut short or damaged ({error}); fetch it again") from None
        if self._file.seekable():
            before, self._position = self._position, self._file.tell()
            self._on_progress(self._position - before)
        return block

    def _would_wait(self) -> bool:
        return not self._file.seekable() and (
            os.name != "posix" or not select.select([self._file], [], [], 0)[0]
        )

    def blocks(self) -> Iterator[bytes]:
        return chain((self.head,), iter(self._read, b""))

    def _encoding_of(self, block: bytes) -> str:
        self._encoding = self._encoding or encoding_of(block)
        if not self._encoding:
            raise UsageError(f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252; name its --encoding")
        return self._encoding

    def _is_wide(self) -> bool:
        return has_early_zero(self.head) or self.head.startswith(_UTF16_MARKS)

    def mail_blocks(self) -> Iterator[bytes]:
        """Each mail names its own charset, so only a file that a Windows tool widened is decoded here."""
        if self._is_wide():
            return (text.encode(errors="replace") for text in self.texts())
        if b"\n" not in self.head:
            return (block.replace(b"\r", b"\n") for block in self.blocks())
        return self.blocks()

    def head_as_utf8(self) -> bytes:
        if not self._is_wide():
            head = self.head.removeprefix(codecs.BOM_UTF8)
            return head if b"\n" in head else head.replace(b"\r", b"\n")
        text = self.head.decode(self._encoding_of(self.head), "replace")
        return text.lstrip("\ufeff").encode(errors="replace")

    def texts(self) -> Iterator[str]:
        """Bytes that do not decode become lone surrogates, so that only their own row fails."""
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        decoder = None
        for block in chain(self.blocks(), (b"",)):
            # ASCII says nothing about the encoding, so the choice waits for the first other byte.
            if decoder is None and (self._encoding or not block.isascii() or has_early_zero(block)):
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


@contextmanager
def open_stream(
    path: Path | str, encoding: str | None, on_progress: Callable[[int], None]
) -> Iterator[InputStream]:
    piped = str(path) == "-"
    try:
        opened = nullcontext(sys.stdin.buffer) if piped else Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise GampoError(f"cannot read {path}: {error.strerror}") from None
    with opened as file:
        yield InputStream(STANDARD_INPUT if piped else str(path), file, encoding, on_progress)
