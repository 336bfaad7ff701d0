"""Finding access tokens in an action, and masking them before anything records it."""

import re
from functools import cache
from itertools import pairwise
from typing import Any, Final

import re2

from linuxops_env.models import Action, Observation

MASK: Final = "[masked token]"
WARNING: Final = (
    "the text seems to hold an access token, which was masked; if it is real, revoke it"
)
_SHORTEST_TOKEN: Final = 16
_NAMED: Final = r"(?i)(?:api[ _-]?key|access[ _-]?key|token|secret|password)[\w-]{0,20}"
# What detect-secrets does not know, or knows only in part. A group marks the part to mask.
_MORE_PATTERNS: Final = (
    r"(?:^|[^A-Za-z0-9])(?P<secret>(?:hf|api_org)_[A-Za-z0-9]{20,})",
    r"(?:^|[^A-Za-z0-9])(?P<secret>sk-[\w-]*[A-Za-z0-9]{16}[\w-]*|sk-(?:ant|proj)-[\w-]{20,})",
    r"(?:AIza|github_pat_|gsk_|[sr]k_(?:live|test)_)[\w-]{20,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|$)",
)
# These also fit plain words and paths, so what they find must look random.
_IF_RANDOM: Final = (
    _NAMED + r"""["']?(?:\s*[:=]\s*|\s+is\s+)["'`]?(?P<secret>[\w+/.=-]{16,})""",
    r"(?i)bearer\s+(?P<secret>[\w+/.=-]{16,})",
    r"(?:^|[^\w+/-])(?P<secret>[A-Za-z0-9+/]{40})(?:$|[^\w+/-])",  # An AWS secret key.
)


@cache
def _patterns() -> list[tuple[Any, bool]]:
    """Only the detectors' patterns are used, so their network verification can never run.

    They are compiled again with RE2, since several take quadratic time in `re`.
    """
    from detect_secrets.plugins import (
        aws,
        azure_storage_key,
        basic_auth,
        github_token,
        openai,
        pypi_token,
        sendgrid,
        slack,
        stripe,
    )

    detectors = (
        aws.AWSKeyDetector(),
        azure_storage_key.AzureStorageKeyDetector(),
        basic_auth.BasicAuthDetector(),
        github_token.GitHubTokenDetector(),
        openai.OpenAIDetector(),
        pypi_token.PypiTokenDetector(),
        sendgrid.SendGridDetector(),
        slack.SlackDetector(),
        stripe.StripeDetector(),
    )
    known = [
        ("(?i)" if pattern.flags & re.IGNORECASE else "") + pattern.pattern
        for detector in detectors
        for pattern in detector.denylist
    ]
    return [
        *((re2.compile(pattern), False) for pattern in (*known, *_MORE_PATTERNS)),
        *((re2.compile(pattern), True) for pattern in _IF_RANDOM),
    ]


def _looks_random(word: str) -> bool:
    """Names and paths seldom switch between digits, capitals and small letters."""
    kinds = [(c.isdigit(), c.isupper()) for c in word if c.isalnum()]
    return sum(a != b for a, b in pairwise(kinds)) >= 6


def mask_text(text: str) -> str:
    if len(text) < _SHORTEST_TOKEN:
        return text
    spans = []
    for pattern, must_look_random in _patterns():
        group = pattern.groupindex.get("secret", 0)
        for found in pattern.finditer(text):
            word = found[group]
            # A commit's hash has the length of an AWS secret key, and is no secret.
            is_hash = pattern.pattern == _IF_RANDOM[-1] and word == word.lower()
            if not must_look_random or (_looks_random(word) and not is_hash):
                spans.append(found.span(group))
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def mask_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {mask_value(key): mask_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [mask_value(item) for item in value]
    return mask_text(value) if isinstance(value, str) else value


def masked(action: Action) -> tuple[Action, tuple[str, ...]]:
    """The action without its tokens, and a warning if it had any.

    A mask draws the warning too, so that a recorded episode replays to the same observations.
    """
    safe = Action.model_construct(command=mask_text(action.command), args=mask_value(action.args))
    return safe, ((WARNING,) if MASK in safe.command or MASK in repr(safe.args) else ())


def as_recorded(action: Action, seen: Observation) -> Action:
    """For a client's own records: the action as the environment recorded it."""
    return masked(action)[0] if WARNING in seen.warnings else action
