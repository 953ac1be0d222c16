"""Numpy arrays as blobs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._database import Store

ArrayRef = tuple[str, str, tuple[int, ...]]
"""A blob's digest, and the type and shape of the array in it."""


def put_array(store: Store, array: NDArray[Any]) -> ArrayRef:
    return store.put_blob(array.tobytes()), array.dtype.str, array.shape


def get_array(store: Store, ref: ArrayRef) -> NDArray[Any]:
    key, dtype, shape = ref
    return np.frombuffer(store.blob(key), dtype).reshape(shape)
