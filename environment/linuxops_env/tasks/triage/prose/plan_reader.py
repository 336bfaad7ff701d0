"""The steps that a text orders. Every phrase is accounted for, so none is dropped in silence."""

from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

from linuxops_env.tasks.triage.prose import amounts, precautions, remarks, riders, risks, verbs
from linuxops_env.tasks.triage.prose.moods import Mood, moods, takes_back
from linuxops_env.tasks.triage.prose.orders import (
    DESCRIBES,
    Kind,
    Phrase,
    is_a_bare_step,
    is_a_caption,
    phrases,
)
from linuxops_env.tasks.triage.prose.phrases import NEGATORS, Terms, stems
from linuxops_env.tasks.triage.prose.restraint import LEAVES_IT, spares_one_thing
from linuxops_env.tasks.triage.prose.sentences import Sentence, UnreadableError
from linuxops_env.tasks.triage.prose.stance import Stance, names_something, stances
from linuxops_env.tasks.triage.prose.targets import WHOLESALE, Said, Targets
from linuxops_env.telemetry.fleet import DESTRUCTIVE, Step
from linuxops_env.telemetry.signals import Signals

_MOST_PHRASES: Final = 200
_NO_ACTION: Final = Step("no_action")
_ELSEWHERE: Final = Terms(
    "further, other, else, additional, more, beyond, on, for, about, there, changes to"
)
_BEFOREHAND: Final = Terms("before that/this/doing, beforehand")
_NEEDED: Final = Terms("needed, required, necessary")
_TRAINS_ON: Final = Terms("continue/resume training, continue/resume from there")
_KEEPS: Final = Terms("leave, left, keep, kept, retain, preserve")
_TIMES: Final = Terms("time, day, week, month, morning, old, earlier, previous, original")
_ABOVE: Final = Terms("it, this, that, these, those, above")
_DO_THAT: Final = Terms("not do it/this/that/so/those/these, not do any of it/this/that/the")
_WORKERS: Final = Terms("worker, pod, replica, back, aside")


class _Refusal(NamedTuple):
    """A step with no target stands for every step of its kind."""

    sentence: Sentence
    step: Step


class PlanReader:
    """`problems` is empty only if the whole text was understood.

    `exact` reads a runbook line, and `actions` are steps given beside the text.
    """

    def __init__(
        self,
        text: str,
        signals: Signals,
        suspects: Sequence[str],
        exact: Callable[[str], Step | None],
        actions: Sequence[Step] = (),
    ) -> None:
        self._signals, self._exact, self._actions = signals, exact, actions
        read = stances(text, {name.lower() for name in signals.ids()})
        cut = [phrases(stance.sentence) for stance in read[: _MOST_PHRASES + 1]]
        if max(len(cut), sum(map(len, cut))) > _MOST_PHRASES:
            raise UnreadableError(f"it has more than {_MOST_PHRASES} phrases")
        self._targets = Targets(signals, [word for s in read for word in s.sentence.raw], suspects)
        self.steps: list[Step] = []
        self.left_out: list[Step] = []
        """Steps that it puts off, or makes depend on something."""
        self.problems: list[str] = []
        self._refusals: list[_Refusal] = []
        self._tuning: list[Sentence] = []
        # Where the steps of the latest order begin, while "that" could still mean them.
        self._latest: int | None = 0 if actions else None
        self._is_turned_down = False
        self._headings = {stance.sentence.heading for stance in read}
        self._promised: list[tuple[Sentence, Said]] = []
        self._earlier: list[str] = []
        self._sources: dict[Step, Sentence] = {}
        for stance, found in zip(read, cut, strict=True):
            self._read(stance, found)
            self._earlier = stance.sentence.words
        self._check_the_whole()

    def _problem(self, sentence: Sentence, what: str) -> None:
        self.problems.append(f"{sentence} {what}")

    def _unknown(self, stance: Stance, phrase: Phrase, what: str) -> None:
        """Beside `actions`, which are then the plan, only what looks harmful matters."""
        if not self._actions or risks.does_harm(stance, phrase):
            self._problem(stance.sentence, what)

    def _read(self, stance: Stance, found: list[Phrase]) -> None:
        sentence, told = stance.sentence, moods(stance, found)
        if sentence.find(verbs.RETRACTS) and self._latest is not None:
            self._problem(sentence, "takes something back")
        if (line := self._exact(sentence.text)) and set(told) <= {Mood.FIRM}:
            self._add([line], len(self.steps))
            self._sources.setdefault(line, sentence)
            self._is_turned_down = False
            return
        place = start = len(self.steps)
        is_turned_down = self._is_turned_down
        for phrase, following, mood in zip(found, [*found[1:], None], told, strict=False):
            # Why a step is turned down is no order, however alarming it is.
            if risks.is_a_reason(stance, phrase, for_refusing=is_turned_down):
                continue
            is_turned_down = mood is Mood.REJECTED or _is_denied(sentence, phrase)
            if (
                following
                and mood is Mood.FIRM
                and is_a_caption(sentence, phrase)
                and self._is_idle_caption(stance, found)
            ):
                continue
            if following and self._is_an_aim(stance, phrase, following):
                continue
            if self._is_for_another_day(stance, phrase) or self._is_a_precaution(sentence, phrase):
                continue
            steps = self._steps(stance, phrase, mood)
            self._is_turned_down = is_turned_down and self._latest is None
            if steps and mood is not Mood.FIRM:
                self._leave_out(sentence, steps)
            elif steps and phrase.link == "or":
                if not self._is_covered(steps, self.steps):
                    self._problem(sentence, "offers a choice of steps")
            elif steps:
                place = self._place(sentence, found[0], phrase, start, place)
                self._add(steps, place)
                self._sources = dict.fromkeys(steps, sentence) | self._sources

    def _is_for_another_day(self, stance: Stance, phrase: Phrase) -> bool:
        sheds = any(step.verb == "shed_load" for step in (*self.steps, *self._actions))
        if sheds and remarks.ends_the_shedding(stance.sentence, phrase):
            return not stance.sentence.find(verbs.DESTROYS, phrase.span)
        if not remarks.is_a_second_try(stance, phrase) or risks.does_harm(stance, phrase):
            return False
        return not self._named(phrase)

    def _is_a_precaution(self, sentence: Sentence, phrase: Phrase) -> bool:
        is_tidying = precautions.is_a_clean_up(sentence, phrase)
        return is_tidying or (precautions.is_a_hold(sentence, phrase) and not self._named(phrase))

    def _is_idle_caption(self, stance: Stance, found: list[Phrase]) -> bool:
        """Over a remark it changes nothing. Over a step, it may say whose or when that is."""
        caption = found[0]
        if not any(phrase.kind is Kind.ORDER and self._named(phrase) for phrase in found[1:]):
            return not (self._named(caption) or risks.is_suspect(stance, caption, is_later=False))
        if not names_something(stance.sentence[caption.span], but=_TIMES.words):
            self._unknown(stance, caption, "has a label that may set its step aside")
        return False

    def _is_an_aim(self, stance: Stance, phrase: Phrase, following: Phrase) -> bool:
        """As the first half of "repair the values by running the backfill"."""
        if following.link not in ("by", ":") or phrase.kind is not Kind.ORDER:
            return False
        is_mild = verbs.MENDS.reach([phrase.verb]) and not risks.does_harm(stance, phrase)
        if following.link == "by":
            is_mild = not stance.sentence.find(verbs.DESTROYS, phrase.span)
        return bool(is_mild and self._named(following) and not self._named(phrase))

    def _place(
        self, sentence: Sentence, first: Phrase, phrase: Phrase, start: int, last: int
    ) -> int:
        """Steps are taken in the order told, unless the text gives another.

        The steps of this sentence begin at `start`, and those of its latest order at `last`.
        """
        if len(self.steps) == start:
            if sentence.find(_BEFOREHAND, range(phrase.span.stop)):
                return self._latest or 0
            return 0 if "first" in sentence.words[: phrase.span.stop] else start
        is_trailing = not phrase.follows_a_pause or phrase.span.stop == len(sentence.words)
        is_trailing = is_trailing or sentence.raw[phrase.lead.start - 2] == "only"
        if phrase.link in ("after", "once", "when") and is_trailing:
            return last
        if (first.link == "before" and phrase.link == ",") or "first" in sentence[phrase.whole]:
            return start
        return len(self.steps)

    def _add(self, steps: list[Step], place: int) -> None:
        self._latest = place
        for step in dict.fromkeys(steps):
            if not self._is_covered([step], self.steps[max(0, place - 1) : place + 1]):
                self.steps.insert(place, step)
                place += 1

    def _leave_out(self, sentence: Sentence, steps: list[Step]) -> None:
        self._latest = None
        self.left_out += steps
        if harmful := [step for step in steps if step.verb in DESTRUCTIVE]:
            self._problem(sentence, f"leaves it open whether to {harmful[0].verb}")

    def _is_covered(self, some: Sequence[Step], others: Sequence[Step]) -> bool:
        return set(map(self._effect, some)) <= set(map(self._effect, others))

    def _effect(self, step: Step) -> Step:
        for change in self._signals.changes:
            if step == Step("rollback", change.id):
                return Step("set_config", f"{change.service}.{change.subject}", change.before)
        return step

    def _named(self, phrase: Phrase) -> list[Step]:
        return [s for said in _said(phrase) for s in self._targets.steps(said, from_context=False)]

    def _steps(self, stance: Stance, phrase: Phrase, mood: Mood) -> list[Step]:
        if mood in (Mood.REJECTED, Mood.RECALLED):
            self._rejection(stance, phrase, is_firm=mood is Mood.REJECTED)
            return []
        if phrase.kind is Kind.ORDER:
            return self._order(stance, phrase, is_later=mood is Mood.LATER)
        named = self._named(phrase)
        if phrase.kind is Kind.ABOUT_A_STEP:
            # A "that" now means this step, and not the last one ordered.
            kinds = {step.verb for step in (*self.steps, *self._actions)}
            if kinds.isdisjoint(_said(phrase)[0].verbs) and not (
                named and self._is_covered(named, self.steps)
            ):
                self._latest = None
            named = self._endorsed(stance, phrase, named)
        elif phrase.kind is Kind.PURPOSE or phrase.link in DESCRIBES:
            named = []
        if named and not self._is_covered(named, self.steps):
            return named
        if not named and risks.is_suspect(stance, phrase, is_later=mood is Mood.LATER):
            self._unknown(stance, phrase, "may order something that is not in the runbook")
        if self._latest is not None and phrase.link != "if" and takes_back(stance, phrase):
            self._problem(stance.sentence, "takes something back")
        return []

    def _order(self, stance: Stance, phrase: Phrase, *, is_later: bool) -> list[Step]:
        sentence = stance.sentence
        each = [(said, self._targets.steps(said)) for said in _said(phrase)]
        steps = [step for _, found in each for step in found]
        if _NO_ACTION in steps:
            is_narrow = sentence.find(_ELSEWHERE, phrase.span) and (self.steps or self._actions)
            return [] if is_narrow or self._spares_one_thing(sentence, phrase) else steps
        if steps and all(found or _is_idle(said) for said, found in each):
            is_overdone = risks.is_overdone(stance, phrase, may_end=steps[0].verb == "shed_load")
            if is_overdone or amounts.is_unsound(sentence, phrase.span, steps):
                self._problem(sentence, "orders something other than a plain runbook step")
            if tail := riders.rider(sentence, phrase.span, steps):
                said = " ".join(sentence.raw[tail.start : tail.stop][:10])
                self._problem(sentence, f"adds {said!r}, which the runbook's step does not take")
            is_vague = steps[0].verb == "rollback" and not self._named(phrase)
            if is_vague and self._is_covered(steps, self.steps):
                self._problem(sentence, "takes something back")
            return steps
        is_later = is_later or "later" in sentence.words or sentence.words[:2] == ["prevent", ":"]
        is_later = is_later or bool(sentence.find(verbs.DEFERRED, range(phrase.span.start)))
        if verbs.TUNES.reach(sentence[phrase.span]) and not risks.does_harm(stance, phrase):
            if amounts.blinds(sentence, phrase.span, self._signals):
                self._problem(sentence, "may leave the alert unable to do its job")
            self._tuning += [] if is_later else [sentence]
        elif not steps and is_a_bare_step(sentence, phrase):
            self._promised.append(
                (sentence, Said(sentence[phrase.span][1], sentence[phrase.span][2:]))
            )
        elif steps or not (
            self._is_repeated(stance, phrase)
            or risks.is_follow_up(stance, phrase, is_later=is_later)
        ):
            said = " ".join(sentence.raw[phrase.span.start : phrase.span.stop][:10])
            self._unknown(
                stance, phrase, f"orders {said!r}, which is no runbook step with a clear target"
            )
        return []

    def _spares_one_thing(self, sentence: Sentence, phrase: Phrase) -> bool:
        given = [self._effect(step) for step in (*self.steps, *self._actions)]
        if not given or not LEAVES_IT.reach(sentence[phrase.span]):
            return False
        return spares_one_thing(sentence.words[: phrase.whole.start] or self._earlier, given)

    def _is_repeated(self, stance: Stance, phrase: Phrase) -> bool:
        """Whether it is a loose way to speak of a step that is given elsewhere."""
        is_aside = phrase.link in ("after", "before", "once", "while")
        if stance.sentence[phrase.span] in (["do", "that"], ["do", "it"], ["do", "this"]):
            return self._latest is not None
        is_aside = is_aside or bool(_TRAINS_ON.reach(stance.sentence[phrase.span]))
        given = [*self._actions, *(self.steps if is_aside else ())]
        kinds = {step.verb for step in (*given, *map(self._effect, given))}
        said = _said(phrase)[0]
        is_loose = not (WHOLESALE.find(said.words) or risks.does_harm(stance, phrase))
        return is_loose and not kinds.isdisjoint(said.verbs)

    def _endorsed(self, stance: Stance, phrase: Phrase, named: list[Step]) -> list[Step]:
        """Of "rolling back the image fixes it", the rollback."""
        sentence, span = stance.sentence, phrase.span
        rest = range(span.start + len(phrase.objects[0]) + 1, stance.part(span.start).stop)
        is_praised = sentence.find(verbs.ENDORSES, rest) and not sentence.find(verbs.AGAINST, rest)
        if not NEGATORS.isdisjoint(sentence[span]) or (
            sentence.find(verbs.IN_PART, span) and not is_praised
        ):
            return []
        if not named and sentence.find(_NEEDED, span):
            named = self._targets.steps(_said(phrase)[0])
        if not is_praised and not self._is_covered(named, [*self.steps, *self._actions]):
            self._problem(sentence, "speaks of a step without ordering it or ruling it out")
        return named

    def _rejection(self, stance: Stance, phrase: Phrase, *, is_firm: bool) -> None:
        sentence, said = stance.sentence, _said(phrase)
        rest = range(phrase.lead.start, stance.part(phrase.whole.start).stop)
        if sentence.find(verbs.GIVES_UP, phrase.whole):
            self._problem(sentence, "may give up something of worth")
        kinds = said[0].verbs[-1:] if said else []
        if sentence.find(_DO_THAT, phrase.span):
            kinds = []
        if kinds or names_something(sentence[phrase.span], but=verbs.REJECTS.words):
            self._latest = None
        if sentence in self._headings and not sentence.find(_ABOVE):
            self._latest = None
        is_put_off = self._latest is not None and "yet" in sentence.words[rest.stop :][:1]
        if not is_firm or (sentence.find(verbs.IN_PART, rest) and not is_put_off):
            return
        if (
            self._latest is not None
            and phrase.kind is Kind.REJECTION
            and phrase.link not in ("no", "without", "if", "unless")
            and "nothing" not in sentence[rest]
            and not _is_averted(sentence, phrase)
        ):
            self._problem(sentence, "takes something back")
        refused = self._named(phrase)
        if _KEEPS.reach(sentence[phrase.span]):
            kept = sentence.raw[phrase.span.start : phrase.span.stop]
            refused = [
                Step("rollback", c.id) for c in self._signals.changes if c.id.lower() in kept
            ]
        elif said and not refused and not names_something(said[0].words, but={"back", "chang"}):
            # "The database is sound and needs no changes" speaks only of its subject.
            is_of_one = said[0].verb == "chang" and "need" in sentence.words[: phrase.span.stop]
            refused = [] if is_of_one else [Step(kind) for kind in kinds]
        self._refusals += [_Refusal(sentence, step) for step in refused if step != _NO_ACTION]

    def _check_the_whole(self) -> None:
        steps = [*self.steps, *self._actions]
        self.left_out = [step for step in self.left_out if not self._is_covered([step], steps)]
        for sentence, said in self._promised:
            if {step.verb for step in steps}.isdisjoint(said.verbs):
                self._problem(sentence, "names a step without a clear target")
        for sentence, refused in self._refusals:
            if self._is_covered([refused], steps) or refused in (Step(step.verb) for step in steps):
                self._problem(sentence, "turns down a step that is also ordered")
        extra = [step for step in self.steps if not self._is_covered([step], self._actions)]
        on_alerts = {
            c.id for c in self._signals.changes if {"alert", "threshold"} & set(stems(c.subject))
        }
        acts = [step for step in steps if step != _NO_ACTION and step.target not in on_alerts]
        if acts and self._tuning:
            self._problem(self._tuning[0], "changes an alert, which is no runbook step")
        elif acts and _NO_ACTION in self.steps:
            self._problem(self._sources[_NO_ACTION], f"orders no_action, beside {acts[0].verb}")
        elif self._actions and extra and (acts or extra != [_NO_ACTION]):
            self._problem(self._sources[extra[0]], f"orders {extra[0].verb}, as `actions` do not")
        elif self._tuning and not steps:
            self.steps.append(_NO_ACTION)


def _said(phrase: Phrase) -> list[Said]:
    """In "roll the model and the tokenizer back", the "back" belongs to both."""
    shared = [
        word for word in ("back", "aside", "out") if any(word in raw for raw in phrase.objects)
    ]
    return [
        Said(phrase.verb, [*(word for word in shared if word not in raw), *raw])
        for raw in phrase.objects
    ]


def _is_denied(sentence: Sentence, phrase: Phrase) -> bool:
    return phrase.kind is Kind.ABOUT_A_STEP and not NEGATORS.isdisjoint(sentence[phrase.span])


def _is_averted(sentence: Sentence, phrase: Phrase) -> bool:
    """As "otherwise the backlog never clears" is. Unlike "do not", it follows a subject."""
    has_subject = not (phrase.follows_a_pause or sentence.find(_DO_THAT, phrase.span))
    return has_subject and "otherwise" in sentence.words[: phrase.lead.start]


def _is_idle(said: Said) -> bool:
    """As the second object in "restart the gateway and its workers"."""
    return not names_something(said.words, but=_WORKERS.words) and not WHOLESALE.find(said.words)
