"""Which words of a sentence the writer stands behind, and which are denied or only entertained."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Final, NamedTuple

from linuxops_env.tasks.triage.prose.lexicon import DISCOURSE
from linuxops_env.tasks.triage.prose.phrases import NEGATORS, SIGNAL, Terms
from linuxops_env.tasks.triage.prose.sentences import (
    CONTRASTS,
    JOINS,
    Sentence,
    UnreadableError,
    sentences,
)

# Reading a sentence takes time in the square of its length.
_LONGEST_SENTENCE: Final = 250
_LONGEST_SCOPE: Final = 60
_BE: Final = "is/are/was/were/be/been/being/remains/stays/looks/looked/seems/seemed/appears/proved"
PRONOUNS: Final = frozenset({"it", "that", "this", "they", "those", "these", "both", "which"})
AUXILIARIES: Final = frozenset(
    {"is", "are", "was", "were", "has", "have", "had", "did", "does", "do", "be", "been", "am"}
    | {"will", "would", "can", "could", "should", "must"}
)
_ARTICLES: Final = frozenset({"a", "an", "the", "any", "its", "their", "our", "some"})
_DEFINITE: Final = frozenset({"the", "that", "this", "its", "their"})
_ON_A_SUBJECT: Final = frozenset({"for", "against", "about", "before", "in", "at", "from", "with"})
_PAUSES: Final = CONTRASTS | {";", ":"}

VERDICT: Final = Terms(
    "root cause, the/real/actual/true/underlying/main/primary/likely cause/culprit/reason",
    "real/actual/true/underlying/main problem/issue/fault/trigger/explanation, diagnosis, verdict",
    "i/we blame, to blame, at fault, the problem/issue/fault/answer is/was/lies, conclusion",
    "what really/actually",
)
_DENIES_WHAT_FOLLOWS: Final = Terms(
    "rather than, instead of, unlike, regardless of, nothing to do with, unrelated to",
    "as opposed to, ignore, disregard, i/we doubt, i/we ~ exclude/eliminate/dismiss/reject",
    "i/we ~ discount/discard/retract/withdraw/disagree, rule out, unlikely to/that, zero evidence",
    "mistake/wrong/incorrect/error/misleading/unfair to blame/say/think/call/conclude/assume/claim",
    "false/untrue/myth/doubtful/impossible/implausible that, hardly, far from, anything but",
    "forget the/about, independent of, mistaken for, masquerading as, little evidence/sign",
)
_DISMISSES: Final = Terms(
    "red herring, ruled out, innocent, harmless, benign, unrelated, coincidence, coincidental",
    "distraction, distractor, decoy, blameless, disproved, disproven, refuted, debunked, unlikely",
    "incidental, immaterial, inconsequential, cosmetic, exonerated, false lead/trail, dead end",
    f"{_BE} ~ excluded/eliminated/dismissed/discounted/discarded/retracted/withdrawn/misleading",
    f"{_BE} ~ irrelevant/negligible/trivial/noise/untrue/mistaken/myth/imaginary, can be ignored",
    "nothing to do with, not hold up/water, not what/why, no role/part/bearing, beside the point",
    "not ~ cause/reason/culprit/problem/issue/blame/responsible/fault/explanation/involved",
    "not ~ explain/matter/borne/contribute, not fit the evidence/facts/data, found/saw none",
    "rule it/that/this/them out, had/has/made no effect/impact/difference, is/was not it",
    "theory/hypothesis/idea/guess/diagnosis/explanation/assumption ~ wrong/false/fails/incorrect",
    "that/this/it/i/we is/was/am/were/are/proved wrong/false/incorrect/nonsense",
    "that/this one is/was/proved wrong/false/incorrect/nonsense",
    "turned out ~ wrong/false/incorrect, say/show/suggest/prove/indicate otherwise, "
    "take ~ that back",
    "evidence/data/metrics/logs ~ contradict/disagree, already ~ fixed/resolved/patched/over",
    "since been fixed/resolved/patched, long gone/fixed/resolved, old news, false alarm/positive",
    "not ~ affect/hurt/impact/reach users/customers/anyone, no user/customer impact",
    "false/wrong/untrue on/upon ~ inspection, happens to be/coincide, bystander, sideshow, "
    "not worth, a stretch, far fetched",
    "no live/user/production traffic, serves no users, too small/minor/rare to",
)
# These clear their subject of blame, but are also how one reports what was seen.
_CLEARS: Final = Terms(
    f"{_BE} ~ fine/ok/okay/healthy/normal/unaffected/flat/unchanged/steady/nominal/intact/valid",
    "works/working/operating/running/behaving fine/normally/correctly/properly, nothing wrong",
)
_DEMOTES: Final = Terms(
    f"{_BE} ~ symptom/victim/consequence/fallout/collateral/secondary/downstream, side effect",
    f"{_BE} a/an/just/only/merely effect",
)
_ATTRIBUTIVE: Final = Terms("innocent, harmless, benign, unrelated, coincidental, incidental")
_BARE_DENIAL: Final = Terms("no/nope/hardly, not so/really/quite/today/here/now, not at all")
_ASIDES: Final = Terms(
    "red herring, ruled out, rule out, not ~ cause/related/relevant/involved/blame, unrelated",
    "distraction, distractor, decoy, noise, dismissed, excluded, eliminated, rejected, discarded",
    "harmless, benign, considered, false lead, is not, ignore, irrelevant, innocent, non causes",
)
_OTHERS: Final = Terms("other/remaining ~ changes/alerts/deploys/edits/signals/hypotheses")
MONTHS: Final = "january/february/march/april/june/july/august/september/october/november/december"
DAYS: Final = "monday/tuesday/wednesday/thursday/friday/saturday/sunday"
PAST: Final = Terms(
    f"last week/month/year/quarter/time/night/sprint/spring/summer/autumn/winter/{DAYS}",
    f"yesterday, days/weeks/months/years/long/while ago, in/last {MONTHS}, on {DAYS}",
    f"{MONTHS}/may/{DAYS} incident/outage/page/postmortem, in/last may, last incident",
    "in 2019/2020/2021/2022/2023/2024, in the past, historically, back then, once had/saw",
    "previous/past/earlier/prior/old/older/last/different/another incident/outage/postmortem",
    "during the/a previous/last/earlier/prior rollout/deploy/release/shift/upgrade",
    "before ~ this/incident started/began, predates the/this incident/page/outage",
    "seen/had/happened ~ before, we used to, in/on staging, in/on another/other cluster/fleet",
)
_AS_THEN: Final = frozenset({"like", "as", "than", "since", "from", "with", "to", "same"})
_NOW: Final = Terms("today, this time")
_SUPPOSES: Final = Terms(
    "if, unless, whether, suppose, imagine, hypothetically, in theory, in general, for example",
    "should, to prevent/avoid, risk of, in case, had it, were it, by definition, is when",
)
_NOT_YET: Final = Terms("will, about/going/due/set/close to, soon")
FUTURE: Final = Terms(
    f"next week/month/year/quarter/sprint/{DAYS}/{MONTHS}, tomorrow, someday, in the future",
    "later today/tonight, later this week/month/year, days/weeks/months from now",
)
_FROM_NOW: Final = Terms("in ~ days/weeks/months/fortnight")
_NEARLY: Final = Terms("almost/nearly ran/run/expired/lapsed/out/fell/oom/exhausted/leaked")
# A word before one of these only says what kind it is: "leak detection".
_ONLY_A_NAME: Final = Terms(
    "detection, detector, protection, prevention, dashboard, runbook, drill, theory, hypothesis",
    "risk, checker, tests, monitoring, alerting",
)
_WOULD: Final = Terms("would")
_WOULD_SAY: Final = Terms("i/we would ~ say/blame/put/bet/call/conclude/attribute/point")
_RECALLS: Final = Terms(
    "at first, initially, suspected, considered, thought, assumed, tempting, tempted, supposedly",
    "allegedly, reportedly, rumour, rumor, first/initial/early/original/obvious guess/theory/idea",
    "first/initial/early/original hypothesis/suspicion/suspect, looked for/at/into, checked for",
    "i/we checked/investigated/examined/wondered/tested/searched, might/could/may think/assume",
    "on its/the face, first glance/sight, easy to ~ blame/think, on the surface, superficially",
    "someone/somebody/some/people/colleague/team/others/they/he/she/runbook/wiki/ticket/vendor/"
    "oncall/engineer/manager/chat/slack ~ says/said/claims/thinks/suggests/blames/believes/insists",
)
# These commit the writer, unless a "but" follows.
_CONCEDES: Final = Terms(
    "look/looked/seem/seemed/sound/smell like, seem, seemed, appear, resemble, mimic, suggest",
    "say, said, claim, warn, hint, suspicious, suspect, point to/at",
    "answer, explanation, plausible, obvious, possible, admittedly, true that, candidate",
    "signs/hallmarks/symptoms/signature/appearance/impression of, consistent with, reads like",
)
# A date on one of these is the age of a thing, and not the time of the incident.
_CAME_TO_BE: Final = Terms(
    "was/were/been ~ issued/created/minted/provisioned/written/built/generated/introduced/chosen",
    "was/were/been ~ sized/designed/trained/merged/granted, was/were/been ~ set up",
)
_EXPECTS: Final = Terms(
    "assuming, assumed, assumption, expecting, hoping, believing, betting, belief, supposed to",
    "meant/expected/intended to, should have, i/we expected/hoped",
)
_FROM_AFAR: Final = Terms(
    "from ~ outside, on ~ surface/dashboard/paper, at first, at a glance, to ~ checks/probes",
    "in ~ staging/review/testing/ci, externally, outwardly",
)
_UP_TO: Final = Terms("until, till, up to/until, right up, as/so long as, only")
_IN_SOME_CASES: Final = Terms("under, at, for, with, on, in, while, when, during, before")
_MILD: Final = Terms("harmless, benign")
# Every word of these is vague, but together they tell how a figure moves.
_MOVES: Final = Terms(
    "come/came/go/goes/went/gone/get/got ~ down/away/past, come/came/go/went back up"
)
_LOOKS: Final = Terms("looks, looked, seems, seemed, appears")


class Dismissal(NamedTuple):
    """With an empty `subject`, it is about the sentence before."""

    cue: range
    subject: range
    kind: Terms

    @property
    def only_clears(self) -> bool:
        return self.kind is _CLEARS

    @property
    def only_demotes(self) -> bool:
        return self.kind is _DEMOTES

    @property
    def is_vague(self) -> bool:
        """It is only a negation, which may as well be a fact: "the job does not work"."""
        return self.kind is _BARE_DENIAL


class Stance:
    """Each mark on a word holds the places of the words that made it.

    A phrase that contains such a word, as "not rebuilt" does, is not touched by it.
    """

    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self._negated: dict[int, set[int]] = {}
        self._dismissed: dict[int, set[int]] = {}
        self._entertained: dict[int, set[int]] = {}
        self.exclusions: list[range] = []
        """What follows "not the", "rather than" and the like."""
        self.is_a_letdown = False
        """It only denies what the sentence before expected: "They could not."."""
        self.concessions: list[range] = []
        """Where it clears something only for a time, or only in some cases."""
        self.is_listed_aside = self._mark_asides()
        self._mark_negations()
        self.dismissals = list(dict.fromkeys(self._dismissals()))
        for dismissal in self.dismissals:
            _mark(self._dismissed, dismissal.cue.start, dismissal.subject)
        for cue, scope in self._suppositions():
            _mark(self._entertained, cue, scope)

    def affirms(self, terms: Terms, within: range | None = None) -> list[range]:
        return [span for span in self.sentence.find(terms, within) if self.stands(span)]

    def stands(self, *spans: range) -> bool:
        marks = (self._negated, self._dismissed, self._entertained)
        return not any(_marks_on(each, spans) for each in marks)

    def negators(self, *spans: range) -> set[int]:
        return _marks_on(self._negated, spans)

    def dismisses(self, *spans: range) -> bool:
        return bool(_marks_on(self._dismissed, spans))

    def entertains(self, *spans: range) -> bool:
        return bool(_marks_on(self._entertained, spans))

    def dismiss(self, scope: range) -> None:
        _mark(self._dismissed, -1, scope)

    def entertain(self, scope: range) -> None:
        _mark(self._entertained, -1, scope)

    def part(self, at: int) -> range:
        """The stretch between two pauses: a "but", a colon or a semicolon."""
        words = self.sentence.words
        start = next((n + 1 for n in range(at - 1, -1, -1) if words[n] in _PAUSES), 0)
        return range(
            start, next((n for n in range(at, len(words)) if words[n] in _PAUSES), len(words))
        )

    def _mark_asides(self) -> bool:
        """What a heading or a label such as "Ruled out:" introduces, up to any verdict."""
        sentence, heading = self.sentence, self.sentence.heading
        label = sentence.clauses[0]
        is_label = sentence.words[label.stop : label.stop + 1] == [":"]
        is_label = is_label and _is_title(sentence[label])
        if is_label and sentence.find(_ASIDES, label):
            start = label.stop
        elif heading is not None and _is_title(heading.words) and heading.find(_ASIDES):
            start = 0
        else:
            if heading is not None and heading.find(PAST):
                self.entertain(range(len(sentence.words)))
            return bool(sentence.find(_OTHERS) or (heading and heading.find(_OTHERS)))
        verdicts = [span.start for span in sentence.find(VERDICT) if span.start > start]
        verdicts = [at for at in verdicts if NEGATORS.isdisjoint(sentence[sentence.clause(at)])]
        scope = range(start, min(verdicts, default=len(sentence.words)))
        self.dismiss(scope)
        self.exclusions.append(range(start, sentence.clause(min(start + 1, scope.stop)).stop))
        return True

    def _mark_negations(self) -> None:
        sentence, words = self.sentence, self.sentence.words
        cues = [range(at, at + 1) for at, word in enumerate(words) if word in NEGATORS]
        for cue in (*cues, *sentence.find(_DENIES_WHAT_FOLLOWS)):
            scope = range(cue.stop, self._end_of_denial(cue))
            head = self._head(cue.stop)
            if cue not in cues:
                if words[cue.start] != "ignor" or cue.start == sentence.clause(cue.start).start:
                    self.exclusions.append(scope)
                elif not self._has_speaker(cue.start):
                    continue
            elif self._excludes(cue.start):
                self.exclusions.append(scope)
            elif head < scope.stop and words[head] not in DISCOURSE.words:
                # "It did not catch the leak" takes the leak for granted.
                turns = (at for at in scope[head - cue.start :] if words[at] in _DEFINITE)
                scope = range(scope.start, next(turns, scope.stop))
                turns = (at for at in scope[head - cue.start :] if words[at] in _ON_A_SUBJECT)
                turn = next(turns, scope.stop)
                _mark(self._entertained, cue.start, range(turn, scope.stop))
                scope = range(scope.start, turn)
            _mark(self._negated, cue.start, scope)

    def _excludes(self, at: int) -> bool:
        """Whether a "not" turns down a noun: "not the regex", "it is not a leak"."""
        words = self.sentence.words
        lead = words[self.sentence.clause(at).start : at]
        is_bare = all(word in DISCOURSE.words for word in lead)
        is_noun = not _ARTICLES.isdisjoint(words[at + 1 : at + 4]) or SIGNAL in words[at : at + 2]
        return words[at] == "not" and is_bare and is_noun

    def _has_speaker(self, at: int) -> bool:
        return not {"i", "we", "you"}.isdisjoint(self.sentence[self.sentence.clause(at)])

    def _head(self, at: int) -> int:
        """The word that a negation is about."""
        words, raw = self.sentence.words, self.sentence.raw
        while at < len(words) and (
            words[at] in _ARTICLES | AUXILIARIES | {"even", "to", "yet", "just", "of", "on", "in"}
            or (raw[at].endswith("ly") and len(raw[at]) > 5)
        ):
            at += 1
        return at

    def _end_of_denial(self, cue: range) -> int:
        sentence, words = self.sentence, self.sentence.words
        # "Not because of the deploy" denies the reason.
        is_reason = words[cue.stop : cue.stop + 1] == ["because"] and cue.stop + 1 < len(words)
        end = last = sentence.clause(cue.stop + is_reason).stop
        if words[cue.start] == "without" or words[max(0, cue.start - 1)] == "with":
            return min(end, cue.stop + 3)
        # The denial runs on through a list: "not a leak, a storm or a bad shard".
        while last < min(len(words), cue.stop + _LONGEST_SCOPE) and words[last] in JOINS:
            item = sentence.clause(last + 1)
            is_item, last = self._is_item(item), item.stop
            ends_in_or = "or" in sentence[item] and self._is_item(item[4:])
            if ends_in_or or (is_item and len(cue) > 1 and words[item.start - 1] == "and"):
                end = last
            if not is_item:
                break
        return end

    def _is_item(self, span: range) -> bool:
        return len(span) <= 6 and AUXILIARIES.isdisjoint(self.sentence[span])

    def _dismissals(self) -> Iterator[Dismissal]:
        sentence, words = self.sentence, self.sentence.words
        cues = [(s, kind) for kind in (_DISMISSES, _CLEARS, _DEMOTES) for s in sentence.find(kind)]
        cues += [(span, _BARE_DENIAL) for span in self._empty_denials()]
        for cue, kind in cues:
            clause = sentence.clause(cue.start)
            before = words[max(clause.start, cue.start - 3) : cue.start]
            after = words[cue.stop : clause.stop]
            if not NEGATORS.isdisjoint(before) or [words[cue[-1]], *after[:1]] == ["caus", "by"]:
                continue
            # "No other cause" dismisses the rivals.
            if sentence[cue][:2] == ["no", "other"]:
                continue
            if kind is _CLEARS and sentence.find(_LOOKS, cue) and sentence.find(_FROM_AFAR, clause):
                continue
            if (kind is _CLEARS or sentence.find(_MILD, cue)) and self._is_a_concession(cue):
                self.concessions.append(cue)
                continue
            if after and after[0] not in DISCOURSE.words and sentence.find(_ATTRIBUTIVE, cue):
                if "seem" not in before and "appar" not in before:
                    _mark(self._dismissed, cue.start, range(cue.stop, clause.stop)[:3])
                if AUXILIARIES.isdisjoint(before):
                    continue
            is_own = NEGATORS.isdisjoint(sentence[cue]) or words[cue.start] not in NEGATORS
            if self.is_listed_aside and clause.start == 0 and cue.start <= 3 and not after:
                continue
            if names_something(after) and self._is_impersonal(cue, is_own=is_own):
                continue
            yield Dismissal(cue, self._subject(cue, kind), kind)

    def _is_a_concession(self, cue: range) -> bool:
        """As "it was fine until noon" and "it is fine at night, but": then it was not."""
        words = self.sentence.words
        if _CLEARS.find(words[cue.stop :]):
            return False
        if _UP_TO.reach(words, cue.stop) > cue.stop:
            return True
        is_limited = _IN_SOME_CASES.reach(words, cue.stop) > cue.stop
        return is_limited and not {"but", "yet", "until"}.isdisjoint(words[cue.stop :])

    def _is_impersonal(self, cue: range, *, is_own: bool) -> bool:
        """As in "we ruled out the leak" and "it is not a disk problem": the object is denied."""
        sentence = self.sentence
        lead = sentence[range(sentence.clause(cue.start).start, cue.start)]
        is_transitive = sentence.words[cue.start] == "rule" and len(cue) == 2
        return is_transitive or (not is_own and lead[:1] in ([], ["i"], ["we"], ["there"]))

    def _empty_denials(self) -> Iterator[range]:
        """A negation of nothing in the fleet: "that is not so", "the data does not support it"."""
        sentence, words = self.sentence, self.sentence.words
        for span in sentence.find(_BARE_DENIAL):
            if span == sentence.clause(span.start):
                yield span
        for at, word in enumerate(words):
            clause = sentence.clause(at)
            if word in NEGATORS and word != "without" and len(clause) > 1:
                rest = words[at + 1 : clause.stop]
                is_about_others = not {"other", "else", "further"}.isdisjoint(sentence[clause])
                is_elliptic = not rest and names_something(words[clause.start : at])
                is_a_fact = names_something(rest) or _MOVES.reach(rest)
                if not (is_a_fact or is_about_others or is_elliptic):
                    yield range(at, clause.stop)

    def _subject(self, cue: range, kind: Terms) -> range:
        sentence, words = self.sentence, self.sentence.words
        clause = sentence.clause(cue.start)
        start = clause.start
        lead = words[start : cue.start]
        if words[cue.start] in NEGATORS and names_something(sentence[cue][1:-1]):
            return cue
        said = [word for word in lead if word not in AUXILIARIES]
        if names_something(lead) and said[-1] in ("it", "that", "this"):
            return range(0)
        if names_something(lead) or not {"everything", "other", "else", "all"}.isdisjoint(lead):
            is_plural = not {"are", "were", "both", "all"}.isdisjoint(words[start : cue.stop])
            while is_plural and start and words[start - 1] in JOINS:
                earlier = sentence.clause(start - 1)
                if not self._is_item(earlier):
                    break
                start = earlier.start
            return range(start, cue.start)
        if kind is _DEMOTES and lead[:1] == ["it"] and words[start - 1] in CONTRASTS:
            return self.part(max(0, start - 2))
        if kind in (_DISMISSES, _BARE_DENIAL) and "which" not in words[max(0, start - 1) : start]:
            while start and not names_something(words[start : cue.start]):
                start = self.part(start - 1).start
        while start and not self._can_be_subject(range(start, cue.start)):
            start = sentence.clause(start - 1).start
        return range(start, cue.start) if names_something(words[start : cue.start]) else range(0)

    def _can_be_subject(self, span: range) -> bool:
        """A remark in brackets or after "which" is passed over."""
        words = self.sentence.words
        first = self.sentence[self.sentence.clause(span.start)]
        is_remark = words[span.start - 1] == "which" or (
            words[span.start - 1] == "(" and ")" in self.sentence[span]
        )
        return names_something(first) and not is_remark and first[0] not in AUXILIARIES

    def _suppositions(self) -> Iterator[tuple[int, range]]:
        sentence, words = self.sentence, self.sentence.words
        if "?" in words:
            # "Why is the gateway slow?" takes its subject for granted.
            is_granted = words[0] == "why" and words[1] in AUXILIARIES
            yield -1, range(3 if is_granted else 0, words.index("?"))
        for span in sentence.find(_SUPPOSES):
            yield span.start, range(span.start, self.part(span.start).stop)
        if not sentence.find(_WOULD_SAY):
            for span in sentence.find(_WOULD):
                lead = range(sentence.clause(span.start).start, span.start)
                start = max(each.start for each in (lead, *sentence.find(_EXPECTS, lead)))
                yield span.start, range(start, self.part(span.start).stop)
        for span in sentence.find(_NOT_YET):
            yield span.start, range(span.stop, sentence.clause(span.start).stop)[:3]
        yield from self._forecasts()
        for span in sentence.find(_NEARLY):
            yield span.start, range(span.start + 1, span.stop + 3)
        for at, pair in enumerate(pairwise(sentence.raw)):
            if pair == ("used", "to"):
                yield at, range(at + 2, at + 3)
            elif pair[0] in ("fixed", "prevented", "avoided", "averted") and pair[1] in _ARTICLES:
                yield at, range(at + 2, at + 5)
        for span in sentence.find(_ONLY_A_NAME):
            yield span.start, range(sentence.clause(span.start).start, span.start)[-1:]
        for span in sentence.find(_RECALLS):
            yield span.start, self.part(span.start)
        for span in sentence.find(_CONCEDES):
            part = self.part(span.start)
            if part.stop < len(words) and words[part.stop] in ("but", "yet", "however"):
                yield span.start, range(sentence.clause(span.start).start, part.stop)
        for span in self.past():
            turns = [at for at, word in enumerate(words) if word in CONTRASTS or word == ";"]
            turns += [now.start for now in sentence.find(_NOW)]
            is_late = not names_something(sentence[self.part(span.start)], but=sentence[span])
            start = 0 if is_late else max((at for at in turns if at < span.start), default=0)
            yield -1, range(start, min((at for at in turns if at > span.start), default=len(words)))

    def _forecasts(self) -> Iterator[tuple[int, range]]:
        """What is dated ahead has not happened: "it expires next month"."""
        sentence = self.sentence
        for span in (*sentence.find(FUTURE), *sentence.find(_FROM_NOW)):
            clause = sentence.clause(span.start)
            if span.start == clause.start:
                scope = range(
                    span.stop, sentence.clause(min(span.stop + 1, len(sentence.words))).stop
                )
            else:
                scope = range(clause.start, span.start)[-3:]
            if not any(sentence.raw[at].endswith("ed") for at in scope[-1:]):
                yield span.start, scope

    def past(self) -> list[range]:
        return [span for span in other_times(self.sentence) if not self.negators(span)]


def other_times(sentence: Sentence) -> list[range]:
    """Where it speaks of another time, other than to compare."""
    words = sentence.words
    return [
        span
        for span in sentence.find(PAST)
        if _AS_THEN.isdisjoint(words[max(0, span.start - 2) : span.start])
        and not _CAME_TO_BE.find(words[sentence.clause(span.start).start : span.start])
    ]


def _mark(marks: dict[int, set[int]], cue: int, scope: range) -> None:
    near = scope[:_LONGEST_SCOPE] if scope.start > cue else scope[-_LONGEST_SCOPE:]
    for at in scope if cue < 0 else near:
        marks.setdefault(at, set()).add(cue)


def _marks_on(marks: dict[int, set[int]], spans: tuple[range, ...]) -> set[int]:
    if not marks:
        return set()
    own = {at for span in spans for at in span}
    return {cue for at in own for cue in marks.get(at, ())} - own


def names_something(words: list[str], but: Collection[str] = ()) -> bool:
    return any(
        word not in DISCOURSE.words and word not in but and (word[0].isalnum() or word[0] == "@")
        for word in words
    )


def _is_title(words: list[str]) -> bool:
    """Short, and about no thing in particular: "Ruled out", but not "The leak is unrelated"."""
    return len(words) <= 9 and not names_something(words, but=_TITLE_WORDS.words)


_TITLE_WORDS: Final = Terms(
    _ASIDES.source, "alerts, changes, alternative, possibility, candidate, checked, safely, noted"
)


def _is_elliptic(sentence: Sentence) -> bool:
    words = [word for word in sentence.raw if word not in CONTRASTS and word != ","]
    return len(words) == 3 and words[0] in PRONOUNS and words[1] in AUXILIARIES and "not" in words


def stances(text: str, ids: Collection[str] = ()) -> list[Stance]:
    """A sentence can take back the one before it, as "That was last month." does."""
    cut = sentences(text, ids)
    if overlong := [sentence for sentence in cut if len(sentence.words) > _LONGEST_SENTENCE]:
        raise UnreadableError(f"{overlong[0]} runs past {_LONGEST_SENTENCE} words and marks")
    found = [Stance(sentence) for sentence in cut]
    for earlier, later in pairwise(found):
        whole = range(len(earlier.sentence.words))
        if _is_elliptic(later.sentence) and (hopes := earlier.sentence.find(_EXPECTS)):
            earlier.entertain(range(hopes[-1].start, whole.stop))
            later.dismissals, later.is_a_letdown = [], True
        if any(
            not dismissal.subject and not dismissal.only_clears for dismissal in later.dismissals
        ):
            earlier.dismiss(whole)
        if later.sentence.words[0] in CONTRASTS and earlier.sentence.find(_CONCEDES):
            earlier.entertain(whole)
        ends_in_the_past = earlier.past() and earlier.entertains(whole[-1:])
        turns = later.sentence.opens_line or any(map(later.sentence.find, (_NOW, VERDICT)))
        if ends_in_the_past and not turns:
            later.entertain(range(len(later.sentence.words)))
    return found
