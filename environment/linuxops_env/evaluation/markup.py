"""The report's templates, in which whatever an agent or a host wrote stays text."""

import re
from typing import Final

import jinja2

# Controls, and the marks that would reorder the text around them.
_HIDDEN: Final = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _visible(value: object) -> object:
    if type(value) is str:
        return _HIDDEN.sub(lambda found: ascii(found[0])[1:-1], value)
    return value


TEMPLATES: Final = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    auto_reload=False,
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_visible,
    trim_blocks=True,
    lstrip_blocks=True,
)
