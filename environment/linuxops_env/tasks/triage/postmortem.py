"""Marking a postmortem: a section counts when it states this incident's facts."""

import re
from collections.abc import Callable, Mapping
from typing import Final

from linuxops_env.tasks.triage import plans
from linuxops_env.tasks.triage.marks import Marks, goal
from linuxops_env.tasks.triage.prose.phrases import Terms, literal, stems, tokens
from linuxops_env.tasks.triage.prose.sentences import UnreadableError, sentences
from linuxops_env.tasks.triage.prose.services import service_terms
from linuxops_env.tasks.triage.sections import SECTIONS
from linuxops_env.telemetry.incident import Incident
from linuxops_env.telemetry.signals import DAY, HOUR, MINUTE, Series, clock

_TRUE_ACCOUNT: Final = "a postmortem with the true root cause"
_FEWEST_WORDS: Final = 3
_SAME_TEXT: Final = 0.8
_TIME_SLACK: Final = 3 * MINUTE
_FIGURE_SLACK: Final = 0.12
# Of the times or figures in a section, this share must be true, so that guessing does not pay.
_TRUE_SHARE: Final = 1 / 3
_JSON_ROW: Final = re.compile(r'\{ ?"\w{1,20}": ?[^\n]{0,2000}\}|^ *"\w{1,20}": .*', re.MULTILINE)
_CLOCK: Final = re.compile(
    r"(?<![\d:+])([01]?\d|2[0-3]):([0-5]\d)(?::[0-5]\d)?(?: ?([ap])\.?m\b)?", re.IGNORECASE
)
_FIGURE: Final = re.compile(
    r"(?<![\w.:-])(\d[\d,]{0,15}(?:\.\d{1,9})?)(?![\d:]|xx|-\d\d-)"
    r" ?(k\b|s\b|sec|x\b|×|times|-?fold)?"
)
_ROW_WORDS: Final = frozenset(
    stems("id time service level message debug info warn error log utc t z")
)
_VAGUE: Final = frozenset(stems("rate per in use p time share top open"))
_METRIC_WORDS: Final = {
    "error_rate": "fail, failure, 5xx, 503",
    "latency_p99": "slow, response, p99, took",
    "click_rate": "ctr",
    "precision": "accuracy",
}


class _Facts:
    """Each check says what a section lacks, or gives None."""

    def __init__(self, incident: Incident, topic: Terms) -> None:
        self._incident, self._topic, signals = incident, topic, incident.signals
        self._telling = frozenset[str]().union(*incident.evidence.values())
        concerned = self._telling | incident.related
        self._series = [series for series in signals.series if series.id in concerned]
        alerts = [alert for alert in signals.alerts if alert.id in concerned]
        self._moments = sorted({*incident.beginnings, *(alert.time for alert in alerts)})
        self._asides = [s.time for s in signals.alerts] + [s.time for s in signals.changes]
        self._services = {s.name: service_terms(s.name) for s in signals.services}
        metrics = [series.metric for series in self._series if series.id in self._telling]
        self._names = Terms(*map(literal, (*incident.names, *metrics)))
        self._alerts = Terms(*(literal(alert.name) for alert in alerts))

    def own_words(self, text: str) -> str:
        """Without what was pasted from the logs. A quotation inside a remark stays."""
        text = _JSON_ROW.sub("", text)
        logs = {log.message.lower() for log in self._incident.signals.logs}
        pasted = sorted((m for m in logs if m in text.lower()), key=len, reverse=True)
        labels = _ROW_WORDS.union(*map(stems, self._services))
        kept = []
        for line in text.splitlines():
            rest = line.lower()
            for message in pasted:
                rest = rest.replace(message, " ")
            words = _words(" ".join(w for w in rest.split() if not re.search(r"\d", w))) - labels
            if rest == line.lower() or len(words) >= _FEWEST_WORDS:
                kept.append(line)
        return "\n".join(kept)

    def timeline(self, text: str) -> str | None:
        times, moments = self._true_times(text), self._moments
        hit = {m for m in moments if any(abs(time - m) <= _TIME_SLACK for time in times)}
        wanted = min(2, len({moment // (2 * _TIME_SLACK) for moment in moments}))
        # Moments so close together that one time stands for them all need no second time.
        if not times or (len(times) < wanted and len(hit) < len(moments)):
            true = ", ".join(dict.fromkeys(map(clock, moments)))
            return f"it needs two of the incident's times, and few false ones: {true}"
        if not (self._names_service(text, self._incident.involved) or self._is_particular(text)):
            return "it does not say what happened at those times"
        return None

    def root_cause(self, text: str) -> str | None:
        is_placed = self._names_service(text, self._incident.involved) or self._true_times(text)
        if not (is_placed or self._is_particular(text)):
            return "it names no service, setting, version or signal of this incident"
        return None

    def impact(self, text: str) -> str | None:
        is_placed = self._names_service(text, self._incident.involved) and self._true_times(text)
        if is_placed or self._has_true_figure(text):
            return None
        return "it needs an affected metric with its figure, or an affected service and since when"

    def remediation(self, text: str) -> str | None:
        incident = self._incident
        try:
            steps = plans.reader(text, incident.signals).steps
        except UnreadableError as error:
            return str(error)
        if incident.fault is None:
            is_apt = any(s.verb == "no_action" or s.target in self._telling for s in steps)
            is_apt = is_apt and (self._is_on_topic(text) or self._has_true_figure(text))
            return None if is_apt else "it does not say that this alert needed no repair"
        touched = set(map(incident.fleet.touched_by, steps))
        is_apt = bool(touched & incident.fault.remedies or self._names.find(stems(text)))
        if is_apt and self._is_on_topic(text):
            return None
        return "it names no step that bears on this cause"

    def prevention(self, text: str) -> str | None:
        return None if self._is_on_topic(text) else "it could be said of any incident"

    def _is_on_topic(self, text: str) -> bool:
        return (
            self._is_particular(text)
            or self._names_service(text, frozenset(self._incident.faulty))
            or bool(self._topic.find(stems(text)))
        )

    def _is_particular(self, text: str) -> bool:
        words, ids = stems(text), {name.lower() for name in self._telling}
        is_cited = not ids.isdisjoint(tokens(text, ids))
        return bool(self._names.find(words) or self._alerts.find(words) or is_cited)

    def _names_service(self, text: str, among: frozenset[str]) -> bool:
        words = stems(text)
        named = {name for name, terms in self._services.items() if terms.find(words)}
        return bool(named & among) and len(named - self._incident.involved) <= 2

    def _true_times(self, text: str) -> set[int]:
        now, times = self._incident.signals.now, set()
        for hour, minute, half in _CLOCK.findall(text):
            hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
            time = now - now % DAY + hours * HOUR + int(minute) * MINUTE + 30
            times.add(time - DAY * round((time - self._moments[0]) / DAY))
        true = {t for t in times if any(abs(t - m) <= _TIME_SLACK for m in self._moments)}
        # The repair's times lie ahead, and other events may be told of without being wrong.
        false = [
            time
            for time in times - true
            if time < now - _TIME_SLACK and all(abs(time - t) > MINUTE for t in self._asides)
        ]
        return true if len(true) >= 2 * _TRUE_SHARE * len(false) else set()

    def _has_true_figure(self, text: str) -> bool:
        for sentence in sentences(text):
            figures = _FIGURE.findall(_CLOCK.sub("", sentence.text))
            for series in self._series:
                own = (word for word in literal(series.metric).split() if word.isalpha())
                terms = [word for word in own if _VAGUE.isdisjoint(stems(word))]
                if sentence.find(Terms(*terms, _METRIC_WORDS.get(series.metric, ""))):
                    true = sum(_fits(series, *figure) for figure in figures)
                    if true and true >= _TRUE_SHARE * len(figures):
                        return True
        return False


def _fits(series: Series, digits: str, unit: str) -> bool:
    """Whether a figure is the metric's present value, or the size of its move."""
    values = [value for _, value in series.points]
    first, last = values[0], values[-1]
    true = [last, max(values, key=lambda value: abs(value - first)), abs(last - first)]
    has_moved = first and last and abs(last / first - 1) > 2 * _FIGURE_SLACK
    if unit not in ("", "k", "s", "sec"):
        true = [last / first, first / last] if has_moved else []
    elif has_moved:
        true.append(100 * abs(last / first - 1))
    figure = float(digits.replace(",", ""))
    is_scaled = unit == "k" or (unit in ("s", "sec") and series.unit == "ms")
    figure *= 1000 if is_scaled else 1
    return any(abs(figure - value) <= _FIGURE_SLACK * abs(value) for value in true)


def _words(text: str) -> set[str]:
    return {word for word in stems(text) if word.isalpha()}


def mark(
    sections: Mapping[str, str] | None,
    incident: Incident,
    topic: Terms,
    *,
    right_cause: bool,
    right_root_cause: bool,
) -> Marks:
    """`right_cause` is of the diagnosis, and `right_root_cause` of the section as it was read."""
    if sections is None:
        missing = goal("postmortem", False, "no postmortem was submitted")
        return Marks(0, (missing,), (_TRUE_ACCOUNT,))
    facts = _Facts(incident, topic)
    texts = {name: facts.own_words(sections[name]) for name in SECTIONS}
    knows_cause = right_cause or right_root_cause
    is_true = right_root_cause and bool(_words(texts["root_cause"]))
    rules: dict[str, Callable[[str], str | None]] = {
        "timeline": facts.timeline,
        "root_cause": facts.root_cause,
        "impact": facts.impact,
        "remediation": facts.remediation,
    }
    checks, counted = [], list[set[str]]()
    for name in SECTIONS:
        words = _words(texts[name])
        if len(words) < _FEWEST_WORDS:
            problem: str | None = "it is missing, empty, or pasted from the logs"
        elif any(len(words & other) >= _SAME_TEXT * len(words | other) for other in counted):
            problem = "it repeats another section"
        elif name == "root_cause" and not is_true:
            problem = f"it does not give {incident.cause}, in its service, as the one cause"
        elif not knows_cause and name not in ("timeline", "root_cause", "impact"):
            problem = "it does not follow from the true cause"
        else:
            problem = rules.get(name, facts.prevention)(texts[name])
        counted += [] if problem else [words]
        title = name.replace("_", " ")
        checks.append(goal(f"postmortem: {title}", not problem, problem or "holds"))
    return Marks(len(counted) / len(SECTIONS), tuple(checks), () if is_true else (_TRUE_ACCOUNT,))
