"""Integer casts for kernels, which a type checker should see as plain `int`.

An unsigned index spares an access Numba's test for a negative one. Beware that Numba widens two
unsigned operands to uint64, and makes a float of uint64 with a signed operand.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

i64 = cast(Callable[[Any], int], np.int64)
u32 = cast(Callable[[Any], int], np.uint32)
u64 = cast(Callable[[Any], int], np.uint64)
