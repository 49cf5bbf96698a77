"""The `zstd` image transport: an Image's layout, then its bytes. Despite its name, Jazzy's plugin writes gzip."""

from __future__ import annotations

import struct
import sys
import zlib
from types import SimpleNamespace
from typing import Any

from ...depth import check_size
from ...errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["ZSTD_MAGIC", "is_zstd", "unpack_zstd", "zstd", "zstd_encoding"]

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
LAYOUT = struct.Struct("<IIBII")  # height, width, is_bigendian, step, and the length of the encoding, which follows
LONGEST_ENCODING = 40
MOST_BYTES_A_PIXEL = 16  # padding included
GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


def is_zstd(message: Any) -> bool:
    return getattr(message, "format", "").strip() == "zstd"


def zstd_encoding(message: Any) -> str:
    length = int.from_bytes(bytes(message.data[LAYOUT.size - 4 : LAYOUT.size]), "little")
    return bytes(message.data[LAYOUT.size : LAYOUT.size + min(length, LONGEST_ENCODING)]).decode(errors="replace")


def unpack_zstd(message: Any) -> Any:
    """The fields of the Image that was sent."""
    data = memoryview(message.data)
    if len(data) <= LAYOUT.size:
        raise InputError(f"the zstd data is cut off: it has {len(data)} bytes")
    rows, columns, is_bigendian, step, length = LAYOUT.unpack_from(data)
    check_size(rows, columns)
    if not 0 < step <= MOST_BYTES_A_PIXEL * columns or length > LONGEST_ENCODING:
        raise InputError("the header of the zstd data is damaged")
    payload = data[LAYOUT.size + length :]
    unpacker = zstd.ZstdDecompressor() if payload[:4] == ZSTD_MAGIC else zlib.decompressobj(GZIP_OR_ZLIB)
    try:
        pixels = unpacker.decompress(payload, rows * step + 1)
    except (zstd.ZstdError, zlib.error) as error:
        raise InputError(f"the zstd data is damaged ({error})") from error
    layout = {"height": rows, "width": columns, "is_bigendian": is_bigendian, "step": step}
    return SimpleNamespace(**layout, encoding=zstd_encoding(message), data=pixels)
