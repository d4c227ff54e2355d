"""Corrects one flipped bit. The CRC locates the bit, and never mistakes two flips for one."""

from demoreel.dataset.format.log import enveloped
from demoreel.dataset.storage.checksums import checksum

_POLYNOMIAL = 0x82F63B78  # CRC-32C's, reflected.
_HEAD = len(enveloped(b"")) - 1
_MOST_BYTES = 2**22  # The search takes about a second for each megabyte.


def unflipped(entry: bytes) -> bytes | None:
    """Return the sound log entry that differs from these bytes in one bit, if there is one."""
    if not _HEAD < len(entry) <= _MOST_BYTES:
        return None
    body = bytearray(entry[_HEAD:-1])
    if (bit := _flipped_bit(bytes(body), entry[:_HEAD].split(b'"')[3:4])) is not None:
        body[bit // 8] ^= 1 << bit % 8
    sound = enveloped(bytes(body))  # If the bit was in the envelope, this puts it right.
    return sound if (int.from_bytes(sound) ^ int.from_bytes(entry)).bit_count() == 1 else None


def _flipped_bit(body: bytes, stated: list[bytes]) -> int | None:
    try:
        change = int(checksum(body), 16) ^ int(stated[0], 16)
    except (IndexError, ValueError):
        return None
    effect = 1  # On the checksum, of flipping each bit in turn, from the last.
    for bit in reversed(range(8 * len(body) if change else 0)):
        effect = effect >> 1 ^ _POLYNOMIAL * (effect & 1)
        if effect == change:
            return bit
    return None
