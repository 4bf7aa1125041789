"""Store a picture in 256 colours or fewer, which takes a third of the room, and lose no shade."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_MOST_COLOURS = 256
_FLAT = 4  # pixels, across and down: the smallest patch that counts as an area
# Of 255, in each channel: how far the blended edge of a line or letter may move, and how far if
# the picture is too crowded for that.
_TOLERANCES = (12, 32)


def compact(pixels: NDArray[np.uint8]) -> Image.Image:
    """Opaque RGBA pixels as a palette image, or as RGB if a palette cannot hold them.

    Every area keeps its exact colour. A general quantiser would merge pale bands with each other
    and with the paper.
    """
    height, width, _ = pixels.shape
    packed = pixels.view("<u4").ravel()
    starts = np.flatnonzero(np.r_[True, packed[1:] != packed[:-1]])
    lengths = np.diff(starts, append=len(packed))
    colours, of_run = np.unique(packed[starts], return_inverse=True)
    long = np.flatnonzero(lengths >= _FLAT)
    middles = starts[long] + lengths[long] // 2
    below = packed.take(middles + width * np.arange(1, _FLAT)[:, None], mode="clip")
    areas = np.unique(of_run[long[(below == packed[middles]).all(axis=0)]])
    rgb = colours.view(np.uint8).reshape(-1, 4)[:, :3]
    commonest = np.argsort(-np.bincount(of_run, lengths), kind="stable")
    for tolerance in _TOLERANCES:
        kept, nearest = _cover(rgb.T.astype(np.int16), areas.tolist(), commonest, tolerance)
        if len(kept) <= _MOST_COLOURS:
            break
    else:
        return Image.fromarray(pixels).convert("RGB")
    indices = np.repeat(nearest.astype(np.uint8)[of_run], lengths)
    picture = Image.fromarray(indices.reshape(height, width))
    picture.putpalette(rgb[kept].tobytes())
    return picture


def _cover(
    channels: NDArray[np.int16], exact: list[int], order: NDArray[np.intp], tolerance: int
) -> tuple[list[int], NDArray[np.intp]]:
    """Keep the `exact` colours and, in `order`, each with none near it. Give each its nearest."""
    kept: list[int] = []
    nearest, error = np.zeros(len(order), np.intp), np.full(len(order), 255, np.int16)
    while len(kept) <= _MOST_COLOURS and (len(kept) < len(exact) or error.max() > tolerance):
        is_exact = len(kept) < len(exact)
        colour = exact[len(kept)] if is_exact else order[np.argmax(error[order] > tolerance)]
        distance = np.abs(channels - channels[:, [colour]]).max(axis=0)
        nearest[distance < error] = len(kept)
        error = np.minimum(distance, error)
        kept.append(int(colour))
    return kept, nearest
