"""A lossless codec that predicts each value from its neighbours, and compresses the errors.

A chunk is one byte that says whether the frame was predicted, and a Zstandard frame. Prediction
suits cameras. A renderer's frames often repeat runs of pixels exactly, and are smaller without it.
"""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numcodecs.zstd import decompress
from numpy.typing import NDArray

from demoreel.dataset.frames.sheet import Sheet
from demoreel.dataset.storage.checksums import CorruptError
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.pictures import channel_axis

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_AS_IS, _PREDICTED = b"\0", b"\1"
_BANDS, _BAND_ROWS = 4, 6  # The sample that is compressed with and without prediction.

# Errors of prediction have many short matches that save nothing and halve the speed of decoding.
# So look for a match only every 128 bytes. zstd would then skip Huffman coding, unless it is told.
_SETTING, _LITERALS = zstd.CompressionParameter, 1002  # ZSTD_c_literalCompressionMode
_FEW_MATCHES = {
    _SETTING.strategy: zstd.Strategy.fast,
    _SETTING.hash_log: 6,
    _SETTING.min_match: 7,
    _SETTING.target_length: 128,
    _LITERALS: 1,
}


class Predicted:
    def __init__(self, codec: FrameCodec, shape: tuple[int, ...]) -> None:
        self._shape = shape if channel_axis(shape) else (int(np.prod(shape[:-1])), shape[-1], 1)
        self._sheet = Sheet(self._shape)
        self._planes = np.empty(0, np.uint8)

    def encode(self, frames: Iterable[NDArray[Any]]) -> Iterator[bytes]:
        for frame in frames:
            sheet = self._sheet.of(frame.reshape(self._shape))
            yield (_predicted if _gains_by_prediction(sheet) else _as_is)(sheet)

    def decode(self, chunk: bytes, frame: int, out: NDArray[Any]) -> None:
        out = out.reshape(self._shape)
        sheet = out if self._sheet.is_in_order else np.empty(self._sheet.shape, out.dtype)
        if chunk[:1] == _AS_IS:
            _decompress(chunk, sheet)
        else:
            if len(self._planes) != out.nbytes:
                self._planes = np.empty(out.nbytes, np.uint8)
            _decompress(chunk, self._planes)
            _restore(self._planes, sheet.reshape(self._sheet.shape))
        if sheet is not out:
            self._sheet.fill(out, sheet)


def _gains_by_prediction(sheet: NDArray[Any]) -> bool:
    starts = (2 * np.arange(_BANDS) + 1) * len(sheet) // (2 * _BANDS)
    sample = np.concatenate([sheet[start : start + _BAND_ROWS] for start in starts])
    return bool(sample.any()) and len(_predicted(sample)) < len(_as_is(sample))


def _as_is(sheet: NDArray[Any]) -> bytes:
    return _AS_IS + zstd.compress(sheet.data, 1)


def _predicted(sheet: NDArray[Any]) -> bytes:
    from demoreel.dataset.frames import kernels

    rows, planes = _laid_out(sheet, np.empty(sheet.nbytes, np.uint8))
    if _is_rgb(sheet):
        kernels.predict_colours(kernels.read_only(rows), planes)
    else:
        kernels.predict_words(kernels.read_only(rows), sheet.shape[2], planes)
    return _PREDICTED + zstd.compress(planes.data, options=_FEW_MATCHES)


def _restore(errors: NDArray[np.uint8], sheet: NDArray[Any]) -> None:
    from demoreel.dataset.frames import kernels

    rows, planes = _laid_out(sheet, errors)
    if _is_rgb(sheet):
        kernels.restore_colours(planes, rows)
    else:
        kernels.restore_words(planes, sheet.shape[2], rows)


def _is_rgb(sheet: NDArray[Any]) -> bool:
    return sheet.dtype == np.uint8 and sheet.shape[2] == 3


def _laid_out(sheet: NDArray[Any], errors: NDArray[np.uint8]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return views of the picture and its errors, in the shapes that the kernels take."""
    rows = sheet.reshape(len(sheet), -1)
    if _is_rgb(sheet):
        return rows, errors.reshape(3, len(sheet), -1)
    return rows.view(f"i{sheet.itemsize}"), errors.reshape(sheet.itemsize, *rows.shape)


def _decompress(chunk: bytes, out: NDArray[Any]) -> None:
    data = memoryview(chunk)[1:-4]
    try:
        if zstd.get_frame_info(data).decompressed_size != out.nbytes:
            raise CorruptError("has the wrong size")
        decompress(data, out)
    except (zstd.ZstdError, RuntimeError, ValueError) as error:
        raise CorruptError("does not decompress") from error
