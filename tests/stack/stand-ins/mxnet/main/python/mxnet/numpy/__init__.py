from typing import Any

import numpy as _np

from . import utils

__all__ = ["is_mask", "utils"]


def is_mask(key: Any) -> Any:
    return key.dtype == _np.bool
