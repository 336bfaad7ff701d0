"""Where a text takes back the cause that it states, or will not commit to it."""

from collections.abc import Iterator, Sequence
from typing import Final

from linuxops_env.tasks.triage.prose.account import ALERTS, Account
from linuxops_env.tasks.triage.prose.lexicon import SYMPTOMS
from linuxops_env.tasks.triage.prose.phrases import SIGNAL, Terms
from linuxops_env.tasks.triage.prose.services import named_in
from linuxops_env.tasks.triage.prose.stance import PRONOUNS, Dismissal, Stance, names_something
from linuxops_env.telemetry.incident import FALSE_ALARM

_UNDECIDED: Final = Terms(
    "not ~ tell/say/decide/determine/know/sure/certain which/whether/between/if/what/why",
    "unclear/unsure/uncertain which/whether/if/what/why, one of the two/these, toss up, coin flip",
    "two/three/several/multiple ~ causes/suspects/candidates/possibilities/explanations/theories",
    "equally likely/plausible/possible, or something, alternatively, inconclusive, undetermined",
    "could/might/may also/equally/instead, could/might/may just as, not rule ~ out, no idea/clue",
    "not be ruled out, one/another ~ possibility/candidate/explanation/theory/option/suspect",
    "cause ~ unknown/unclear/tbd/unconfirmed, unknown/unclear cause/reason/root, who knows, or not",
    "i/we am/are ~ not sure/certain/convinced, i/we do not know, hard to say/tell, "
    "just/wild ~ guess",
    "low confidence that, confidence low, still investigating, under investigation, maybe not",
    "not ~ found/identified/determined ~ cause, cause ~ not ~ found/identified/determined/known",
    "remains to be, one of several/many, among others/other, unproven, speculation, speculative",
)
_SECOND_THOUGHTS: Final = Terms(
    "on second thought, never mind, scratch/strike that, or so i/we/it, just kidding, correction",
    "on reflection, changed my/our mind, ignore/disregard/forget ~ above/that/this/previous",
    "wait no, oops, whoops, hang on, i/we lied, psych, sike, if only",
    "retract, or rather, i/we ~ misread, my/our mistake",
)
_OR_ANOTHER: Final = Terms("or a/an/it/there/maybe/perhaps/possibly/else/just/simply/some/we/the")
_OR: Final = Terms("or, either")
_IT_MAY_BE: Final = Terms("it/this could/might/may be, maybe/perhaps/possibly it/a/an/the")
_A_CHANGE: Final = Terms("change, deploy, release, update, upgrade, rollout, push, new, @id")
_ALL_IS_WELL: Final = Terms(
    "false alarm/positive, harmless, benign, noise, ignored, impact, affect, effect, real, problem",
    "issue, fault, needed, happen, incident, outage, cosmetic, genuine, nothing, blame",
)


def wavering(stances: Sequence[Stance]) -> Iterator[str]:
    for stance in stances:
        sentence = stance.sentence
        if stance.affirms(_UNDECIDED) or sentence.words[0] == "or":
            yield f"{sentence} leaves the cause open"
        spoken = [word for word in sentence.words if word != ","]
        if _SECOND_THOUGHTS.find(spoken):
            yield f"{sentence} takes something back"


def denials(account: Account) -> Iterator[str]:
    is_told = False
    for index, stance in enumerate(account.stances):
        # The "not" of "does not close it" denies nothing.
        told = account.told(stance)
        dismissals = [each for each in stance.dismissals if told.isdisjoint(each.cue)]
        if _is_negated(account, stance) or _is_excluded(account, stance):
            yield f"{stance.sentence} denies it"
        if any(_dismisses(account, index, dismissal) for dismissal in dismissals):
            yield f"{stance.sentence} may dismiss it"
        if is_told and _is_past(account, stance):
            yield f"{stance.sentence} puts it in the past"
        if _offers_a_choice(account, stance):
            yield f"{stance.sentence} offers a choice"
        is_told = is_told or bool(told)


def _is_negated(account: Account, stance: Stance) -> bool:
    told = account.told(stance)
    return any(
        stance.negators(*mention.spans) - told
        and not stance.entertains(*mention.spans)
        and not account.is_about_another(stance, stance.sentence.clause(mention.spans[0].start))
        for mention in account.mentions[stance]
        if mention.cause == account.cause and mention.in_one_clause
    )


def _is_excluded(account: Account, stance: Stance) -> bool:
    """As by "not the regex", but not by "not a syntax error in the regex"."""
    told, ours = account.told(stance), account.ours(stance)
    return any(
        account.names(stance, scope, account.story.marks)
        and told.isdisjoint(range(scope.start - 2, scope.stop))
        and not account.is_about_another(stance, scope)
        and not names_something(
            [stance.sentence.words[at] for at in scope if at not in ours], but=_A_CHANGE.words
        )
        for scope in stance.exclusions
    )


def _is_past(account: Account, stance: Stance) -> bool:
    sentence = stance.sentence
    for span in stance.past():
        clause = sentence.clause(span.start)
        is_ours = not PRONOUNS.isdisjoint(sentence[clause][:2]) or not names_something(
            sentence[clause], but=sentence[span]
        )
        if is_ours or account.names(stance, clause, account.story.marks):
            return not account.other_things(stance)
    return False


def _dismisses(account: Account, index: int, dismissal: Dismissal) -> bool:
    """A dismissal is taken to be of the cause, unless it is plainly of something else."""
    stance, subject = account.stances[index], dismissal.subject
    says_all_is_well = dismissal.only_clears or stance.sentence.find(_ALL_IS_WELL, dismissal.cue)
    if account.cause == FALSE_ALARM and says_all_is_well:
        return False
    if not subject:
        if stance.is_listed_aside or stance.entertains(dismissal.cue) or not index:
            return False
        stance = account.stances[index - 1]
        subject = range(len(stance.sentence.words))
    is_inside = any(
        m.cause == account.cause and m.places.issubset(subject) and not m.scattered
        for m in account.mentions[stance]
    )
    if account.is_about_another(stance, subject):
        return False
    if dismissal.only_demotes:
        # "The crashes are a symptom: the batch limit exhausts the memory."
        return is_inside and not any(map(account.own, account.stances[index:]))
    if is_inside or account.names(stance, subject, account.story.marks):
        return True
    if dismissal.only_clears or (dismissal.is_vague and dismissal.subject):
        return False
    # "The blip is over, but the retries sustain the overload" concedes a point, then insists.
    turn = stance.part(subject.start).stop
    if dismissal.subject and min(account.told(stance), default=0) > turn >= dismissal.cue.stop:
        return False
    return not _is_something_else(account, stance, subject)


def _is_something_else(account: Account, stance: Stance, subject: range) -> bool:
    sentence = stance.sentence
    if stance in account.asides or not account.is_built_in:
        return True
    if account.names(stance, subject, account.story.core):
        return False
    kinds = [ALERTS, SYMPTOMS, _A_CHANGE, account.story.signs, account.story.effects]
    kinds += [story.core for story in account.others]
    is_only_ids = not names_something(sentence[subject], but={SIGNAL, "evid"})
    return any(one.span.start in subject for one in named_in(sentence, account.signals)) or (
        any(sentence.find(terms, subject) for terms in kinds)
        and not (is_only_ids and len(subject) == len(sentence.words))
    )


def _offers_a_choice(account: Account, stance: Stance) -> bool:
    sentence = stance.sentence
    if told := account.told(stance):
        first, last = min(told), max(told)
        if any(first < span.start < last + 8 for span in stance.affirms(_OR_ANOTHER)):
            return True
        if any(span.start in (first - 2, first - 1, last + 1) for span in stance.affirms(_OR)):
            return True
    return stance not in account.asides and any(
        not sentence.find(account.story.core, range(guess.start, len(sentence.words)))
        for guess in stance.affirms(_IT_MAY_BE)
    )
