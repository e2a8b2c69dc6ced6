"""Fits the `silhouette` expert's normal distributions to masks of people.

Fernández-Carbajales, García and Martínez (2008), section 3, do so on their training set.
"""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from passerby.detections import Floats, Image
from passerby.errors import InputError
from passerby.experts.silhouette import Normal, Parameters
from passerby.experts.silhouette_features import Features, find_blobs, measure

_FEWEST_BLOBS = 10
_LEAST_DEVIATION = 0.02  # so that masks which are all alike do not rule out everyone else
_EM_STEPS = 30
_IMAGES = (".png", ".bmp", ".tif", ".tiff", ".pgm")


def fit_silhouettes(masks: Iterable[Image]) -> Parameters:
    """Fits to masks in which each blob is a person. One with no head, like luggage, is skipped."""
    rows = np.array([measure(blob) for mask in masks for blob in find_blobs(mask)])
    rows = rows.reshape(-1, len(Features._fields))
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) < _FEWEST_BLOBS:
        raise InputError(
            f"The masks show {len(rows)} upright people, and fitting needs {_FEWEST_BLOBS}. "
            "Give more masks, with people in white on black."
        )
    columns = dict(zip(Features._fields, rows.T, strict=True))
    narrow, wide = _two_normals(columns.pop("ellipse_aspect"))
    normals = {name: _normal(values) for name, values in columns.items()}
    return Parameters.model_validate({**normals, "narrow_ellipse": narrow, "wide_ellipse": wide})


def _normal(values: Floats, weights: Floats | None = None) -> Normal:
    mean = float(np.average(values, weights=weights))
    deviation = float(np.average((values - mean) ** 2, weights=weights)) ** 0.5
    return round(mean, 3), round(max(deviation, _LEAST_DEVIATION), 3)


def _two_normals(values: Floats) -> list[Normal]:
    """Fits a mixture of two normal distributions, by expectation-maximisation."""
    high = values > np.median(values)
    shares = np.stack([~high, high]) + 1e-9
    for _ in range(_EM_STEPS):
        normals = [_normal(values, share) for share in shares]
        means, deviations = np.array(normals).T[..., None]
        density = np.exp(-(((values - means) / deviations) ** 2) / 2) / deviations
        shares = density * shares.mean(axis=1, keepdims=True) + 1e-12
        shares /= shares.sum(axis=0)
    return sorted(normals)


def read_masks(path: Path) -> Iterator[Image]:
    """Reads an image, a folder of images, or an .npz file of frames × height × width."""
    if path.is_dir():
        for file in sorted(path.iterdir()):
            if file.suffix.lower() in _IMAGES:
                yield from read_masks(file)
        return
    try:
        if path.suffix == ".npz":
            with np.load(path) as arrays:
                yield from (m for array in arrays.values() if array.ndim == 3 for m in array)
        elif (image := cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)) is not None:
            yield image > image.max() // 2
        else:
            raise ValueError
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except (ValueError, EOFError, zipfile.BadZipFile, cv2.error):
        raise InputError(f"{path}: not masks. Give PNG images or an .npz file.") from None
