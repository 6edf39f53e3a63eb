"""Integer casts for kernels, which a type checker should see as plain `int`.

Numba tests every signed index for being negative, so an unsigned index is faster. Beware that it
widens two unsigned operands to uint64, and that uint64 with a signed operand gives a float.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

i64 = cast(Callable[[Any], int], np.int64)
u32 = cast(Callable[[Any], int], np.uint32)
u64 = cast(Callable[[Any], int], np.uint64)
