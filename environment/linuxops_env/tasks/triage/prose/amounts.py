"""Where the size of a step makes it another step: a share for a value, or an extreme."""

import re
from collections.abc import Sequence
from typing import Final

from linuxops_env.tasks.triage.prose.phrases import Terms, is_number, stems
from linuxops_env.tasks.triage.prose.sentences import Sentence
from linuxops_env.telemetry.fleet import Step
from linuxops_env.telemetry.signals import Signals

_SHARE: Final = re.compile(r"(?<![\d.])(\d{1,9}(?:\.\d{1,9})?) ?(?:%|per ?cent)")
_MOST_SHED: Final = 75
_FARTHEST: Final = 2
_AN_OUTAGE: Final = Terms(
    "all/every/entire/whole ~ load/traffic/request, everything, completely, entirely",
    "to zero/0/nothing, from now on, for good, permanently, forever, indefinitely",
)
_SILENCES: Final = Terms(
    "to ~ zero/0/100/infinity/minimum/maximum/nothing/negative, unreachable, impossible, as low as",
    "never ~ page/fire/trigger/trip/alert, can not ~ page/fire/trigger/trip, as high as",
)
_STAYS_QUIET: Final = Terms(
    "not ~ page/fire/trigger/trip/alert/paged, not ~ go/goes off, stop ~ paging/firing/alerting",
    "stay/stays/remain/keep ~ quiet/silent",
)
_WITHOUT_EXCEPTION: Final = Terms(
    "every/all ~ alert/alarm/page, none, nothing, nobody, ever, at all"
)
_ONLY_ON_NOISE: Final = Terms(
    "normal, noise, baseline, healthy, ordinary, usual, false, spurious, needlessly, unless, real",
    "for/on this/that",
)


def is_unsound(sentence: Sentence, span: range, steps: Sequence[Step]) -> bool:
    """The runbook sheds some load for a while, and sets a setting to a plain value."""
    shares = [share for share in _SHARE.findall(sentence.text) if share in sentence[span]]
    if any(step.verb == "shed_load" for step in steps):
        return bool(sentence.find(_AN_OUTAGE, span)) or any(float(s) > _MOST_SHED for s in shares)
    return any(step.value in shares for step in steps)


def blinds(sentence: Sentence, span: range, signals: Signals) -> bool:
    """Whether a new threshold is so far from its metric that the alert would be of no use."""
    if sentence.find(_SILENCES, range(span.start, len(sentence.words))):
        return True
    is_quiet = sentence.find(_STAYS_QUIET) and not sentence.find(_ONLY_ON_NOISE)
    if is_quiet and sentence.find(_WITHOUT_EXCEPTION):
        return True
    watched = {word for alert in signals.alerts for word in stems(f"{alert.name} {alert.summary}")}
    levels = [s.points[-1][1] for s in signals.series if watched.issuperset(stems(s.metric))]
    words = sentence.words
    return any(
        not any(level / _FARTHEST <= float(words[at]) <= level * _FARTHEST for level in levels)
        for at in span[1:]
        if is_number(words[at]) and words[at - 1] in ("to", "at") and sentence.breaks(at + 1)
    )
