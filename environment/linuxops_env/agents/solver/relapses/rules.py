"""Whether a nightly job's rules reach what was reported. A repair only narrows them."""

import re
from collections.abc import Callable, Collection, Mapping
from fnmatch import fnmatchcase
from operator import attrgetter
from posixpath import dirname
from typing import Final, NamedTuple

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, Drift, Work, sed, substitution, words
from linuxops_env.agents.solver.outputs import first, is_within


class Rule(NamedTuple):
    file: str
    line: str

    @property
    def words(self) -> list[str]:
        return self.line.split()


class Job(NamedTuple):
    program: str
    text: str
    rules: list[Rule]

    @property
    def feed(self) -> str:
        """A table that another system delivers, and that is therefore no place for a repair."""
        variable, _, name = first(r"\$(\w+/[\w-]+\.csv)", self.text).partition("/")
        return first(rf"^{variable}=(\S+)", self.text) + f"/{name}"


def _prescribed_modes(case: Case, job: Job) -> Work[None]:
    def is_ours(path: str) -> bool:
        is_named = case.names & {*re.split(r"[/.-]", path)}
        is_inside = any(is_within(path, use.path) for use in case.relied.values())
        return path in case.relied or is_inside or bool(is_named)

    ours = {rule.words[-1]: rule for rule in job.rules if is_ours(rule.words[-1])}
    if not ours:
        return
    why = "Some are about our files. I will compare those with the modes and owners that work."
    said = yield from case.run(why, f"stat -c '%04a %U:%G %n' {words(ours)}")
    sound = {line.split()[-1]: line for line in re.findall(r"(?m)^\d{4} \S+ /\S+$", said)}
    wrong = {ours[path]: right for path, right in sound.items() if ours[path].line != right}
    if wrong:
        yield from case.mend(
            f"The rule '{min(wrong).line}' would break it again tonight. I will make the rules say "
            "what works.",
            *(sed(rule.file, substitution(rule.line, right)) for rule, right in wrong.items()),
            changed=[path for rule in wrong for path in (rule.file, rule.words[-1])],
        )


def _sealed_folders(case: Case, job: Job) -> Work[None]:
    bases = {rule.words[-1]: rule for rule in job.rules if rule.words[0] == "search"}
    kept = {rule.words[-1] for rule in job.rules if rule.words[0] == "keep"}
    folders = [path for path in sorted(case.shared - kept) if dirname(path) in bases]
    if not folders:
        return
    why = f"It searches {dirname(folders[0])} for the folders that its feed lists as closed."
    patterns = re.findall(r"(?m),([^,\n]+)$", (yield from case.run(why, f"grep closed {job.feed}")))
    for folder in folders:
        fitting = (p for p in patterns if fnmatchcase(folder, f"{dirname(folder)}/{p}"))
        if pattern := next(fitting, ""):
            file = bases[dirname(folder)].file
            yield from case.mend(
                f"The pattern {pattern} of a closed project fits {folder} too. The feed is "
                "replaced each evening, so I will use the job's own rule for exceptions.",
                f"echo 'keep {folder}' >> {file}",
                changed=[file],
            )


def _hard_links(case: Case, job: Job) -> Work[None]:
    linking = first(r"(\w+)\).*-al\b", job.text)
    for rule in job.rules:
        if rule.words[0] == linking and rule.words[-1] in case.shared:
            yield from case.replace(
                f"The '{linking}' snapshot of {rule.words[-1]} is made of hard links, so closing "
                "it closes the live files. A full copy keeps the snapshot and spares them.",
                rule.file,
                rule.line,
                f"full {rule.words[-1]}",
            )


def _followed_links(case: Case, job: Job) -> Work[None]:
    why = "It follows links, so it may reach further than its rules say."
    said = yield from case.run(why, f"find {words(r.words[-1] for r in job.rules)} -type l")
    if not (links := outputs.path_lines(said)):
        return
    said = yield from case.run("Where do those links end?", f"realpath -m {words(links)}")
    for link, target in zip(links, said.split(), strict=False):
        if target in case.shared:
            why = f"{link} leads the job into {target}, which is no export. I will remove the link."
            yield from case.mend(why, f"rm {link}", gone=[link])


def _spare_numbers(case: Case, job: Job, numbers: Mapping[int, str]) -> Work[None]:
    for rule in (rule for rule in job.rules if re.fullmatch(r"\d+ \d+", rule.line)):
        low, high = map(int, rule.words)
        for number in (number for number in numbers if low <= number <= high):
            halves = (low, number - 1), (number + 1, high)
            yield from case.replace(
                f"The range {low} to {high} takes in {numbers[number]}. I will split it around "
                "that one number, so that the rest stays covered.",
                rule.file,
                rule.line,
                "\n".join(f"{start} {end}" for start, end in halves if start <= end),
            )


def _retired_uids(case: Case, job: Job) -> Work[None]:
    accounts = {use.account for use in case.relied.values()}
    uids = {case.identities[name].uid: f"the uid of {name}" for name in sorted(accounts)}
    repairs = case.repairs
    yield from _spare_numbers(case, job, uids)
    settings = [use.path for use in case.relied.values() if use.kind == "settings"]
    if settings and case.repairs > repairs:
        case.conclude("The job may have taken copies of the account's settings too.")
        case.changed |= dict.fromkeys(settings, True)


def _banned_ports(case: Case, job: Job) -> Work[None]:
    yield from _spare_numbers(case, job, {port: f"our port {port}" for port in sorted(case.ports)})


def _leavers(case: Case, job: Job) -> Work[None]:
    search = first(r'(grep -qw -- "\$\w+")', job.text)
    for user in sorted(case.logins):
        named = [rule for rule in job.rules if re.search(rf"\b{user}\b", rule.line)]
        if search and named and all(rule.words[0] != user for rule in named):
            yield from case.replace(
                f"{user} has not left, but the job finds that name inside '{named[0].line}'. "
                "I will make it match the first column only.",
                job.program,
                search,
                re.sub(r'-qw -- "(.*)"', r'-q -- "^\1 "', search),
            )
            return


def _rosters(case: Case, job: Job) -> Work[None]:
    for user, group in sorted(case.memberships):
        for rule in (r for r in job.rules if r.words[0] == group and f"@{user}" not in r.words):
            why = f"It sets the members of {group} by cost centre. Which is {user} in?"
            said = yield from case.run(why, f"grep -w {user} {job.feed}")
            if (centre := first(rf"^{user},(\S+)", said)) not in rule.words:
                yield from case.replace(
                    f"The rule does not cover {centre or user}, and all of a cost centre would be "
                    f"too many. I will admit {user} by name, as the rules allow.",
                    rule.file,
                    rule.line,
                    f"{rule.line} @{user}",
                )


def _paused_timers(case: Case, job: Job) -> Work[None]:
    pattern = first(r"'(\S+\.timer)'", job.text)
    if not any(fnmatchcase(timer, pattern) for timer in case.timers):
        return
    why = "It pauses our timer, and an error would end it before it resumes that. Can it fail?"
    said = yield from case.run(why, f"ls -ld {words(rule.line for rule in job.rules)}")
    for rule in (rule for rule in job.rules if rule.line not in outputs.listing(said)):
        yield from case.replace(
            f"It dies on {rule.line}, which no longer exists. I will comment out that one rule.",
            rule.file,
            rule.line,
            f"# {rule.line}",
        )


class Effect(NamedTuple):
    """`sign` is a pattern in the program's text. `concerns` gives what of ours it could reach."""

    sign: str
    does: str
    causes: tuple[Drift, ...]
    concerns: Callable[[Case], Collection[object]]
    check: Callable[[Case, Job], Work[None]]


_RELIED, _SHARED = attrgetter("relied"), attrgetter("shared")
# The first that fits a job counts.
EFFECTS: Final = (
    Effect(r"\bchage\b", "expires accounts", ("expiry",), attrgetter("logins"), _leavers),
    Effect(r"\bgpasswd\b", "sets groups' members", ("group",), attrgetter("memberships"), _rosters),
    Effect(r"(?s)stop.*\bss -", "stops listeners", ("stop",), attrgetter("ports"), _banned_ports),
    Effect(r"systemctl stop", "stops timers", ("stop",), attrgetter("timers"), _paused_timers),
    Effect(r"(?s)-uid.*chown", "takes files from some uids", ("owner",), _RELIED, _retired_uids),
    Effect(r"(?s)-al\b.*chmod", "makes snapshots and closes them", ("mode",), _SHARED, _hard_links),
    Effect(r"find -L.*chmod", "closes files", ("mode",), _SHARED, _followed_links),
    Effect(r"find .*chmod", "seals folders", ("mode",), _SHARED, _sealed_folders),
    Effect(r"chown.*chmod", "sets modes and owners", ("mode", "owner"), _RELIED, _prescribed_modes),
)
