"""The builtins from C's maths library, which gives infinities and NaN where Python raises."""

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, Final

from linuxops_env.host.sim.programs.text.jq.natives import NATIVES
from linuxops_env.host.sim.programs.text.jq.printing import wrong
from linuxops_env.host.sim.programs.text.jq.values import JqError, Meter, Unmodelled, Value, whole

_AS_IN_PYTHON: Final = {
    1: "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 fabs lgamma log "
    "log10 log1p log2 sin sinh sqrt tan tanh",
    2: "atan2 copysign fmod hypot nextafter pow remainder",
}
# Where a function is infinite, and the sign there.
_POLES: Final = {
    **{(name, 0.0): -math.inf for name in ("log", "log2", "log10", "logb")},
    **{(name, 0.0): math.inf for name in ("pow", "gamma", "lgamma", "tgamma")},
    ("log1p", -1.0): -math.inf,
    ("atanh", 1.0): math.inf,
    ("atanh", -1.0): -math.inf,
}


def _rounding(method: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(method(x), x) if math.isfinite(x) else x


def _scaled(x: float, power: float) -> float:
    return math.ldexp(x, whole(power))


_FUNCTIONS: Final[dict[str, Callable[..., Any]]] = {
    **{
        f"{name}/{count - 1 and count}": getattr(math, name)
        for count, names in _AS_IN_PYTHON.items()
        for name in names.split()
    },
    "floor/0": _rounding(math.floor),
    "ceil/0": _rounding(math.ceil),
    "trunc/0": _rounding(math.trunc),
    "rint/0": _rounding(round),
    "nearbyint/0": _rounding(round),
    "round/0": _rounding(lambda x: int(abs(x)) + (abs(x) % 1 >= 0.5)),
    "exp10/0": lambda x: math.pow(10, x),
    "gamma/0": math.lgamma,
    "tgamma/0": math.gamma,
    "lgamma_r/0": lambda x: [math.lgamma(x), -1.0 if x < 0 and math.floor(x) % 2 else 1.0],
    "logb/0": lambda x: math.frexp(x)[1] - 1.0 if x and math.isfinite(x) else math.log(abs(x)),
    "significand/0": lambda x: math.frexp(x)[0] * 2,
    "frexp/0": lambda x: [float(part) for part in math.frexp(x)],
    "modf/0": lambda x: list(math.modf(x)),
    "drem/2": math.remainder,
    "fdim/2": lambda x, y: 0.0 if x <= y else x - y,
    "fmax/2": lambda x, y: y if x != x or y > x else x,
    "fmin/2": lambda x, y: y if x != x or y < x else x,
    "nexttoward/2": math.nextafter,
    "ldexp/2": _scaled,
    "scalb/2": _scaled,
    "scalbln/2": _scaled,
    "fma/3": lambda x, y, z: x * y + z,
}


def _apply(name: str, function: Callable[..., Any], meter: Meter, value: Value, *args: Any) -> Any:
    args = args or (value,)
    for arg in args:
        if type(arg) is not float:
            raise wrong(meter, arg, "number required")
    try:
        return function(*args)
    except OverflowError:
        odd = name in ("sinh", "ldexp") or (name == "pow" and args[1] % 2 == 1)
        return math.copysign(math.inf, args[0]) if odd else math.inf
    except ValueError:
        return _POLES.get((name, args[0]), math.nan)


def _bessel(*_: Value) -> Value:
    raise Unmodelled("Bessel functions")


def _missing(*_: Value) -> Value:
    raise JqError("Error: pow10/0 not found at build time")


def _negative(meter: Meter, value: Value) -> float:
    if type(value) is not float:
        raise wrong(meter, value, "cannot be negated")
    return -value


NATIVES.update(
    {
        **{key: partial(_apply, key[:-2], function) for key, function in _FUNCTIONS.items()},
        **dict.fromkeys(("j0/0", "j1/0", "y0/0", "y1/0", "jn/2", "yn/2"), _bessel),
        "pow10/0": _missing,
        "_negative/0": _negative,
        "infinite/0": lambda *_: math.inf,
        "nan/0": lambda *_: math.nan,
        "isnan/0": lambda _, x: type(x) is float and math.isnan(x),
        "isinfinite/0": lambda _, x: type(x) is float and math.isinf(x),
        "isfinite/0": lambda _, x: type(x) is float and not math.isinf(x),
        "isnormal/0": lambda _, x: type(x) is float and sys.float_info.min <= abs(x) < math.inf,
    }
)
