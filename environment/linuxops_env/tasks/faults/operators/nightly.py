"""Other teams' nightly jobs that reach too far. Each does its damage again every night."""

from linuxops_env.tasks.faults import nightly
from linuxops_env.tasks.faults.edits import by_sed
from linuxops_env.tasks.faults.needs import (
    Listens,
    LogsIn,
    Owns,
    PausedAtNight,
    PersonInGroup,
    Shares,
)
from linuxops_env.tasks.faults.nightly.ranges import without
from linuxops_env.tasks.faults.operator import operator
from linuxops_env.tasks.faults.operators.accounts import leave_group
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.remedies import Remedies


def _drop_range(rules: str, numbers: range) -> dict[str, str]:
    return {"drop the whole range": f"sed -i '/^{numbers[0]} /d' {rules}"} if numbers[1:] else {}


@operator("jobs", "hard", nightly=nightly.Closeout, has_stopgap=True)
def sealed_by_pattern(part: Part, need: Shares) -> Remedies:
    """A closed project's pattern also fits its folder, so a nightly job seals its files."""
    return nightly.Closeout.beside(part).overreach(part, need.reopen)


@operator("jobs", "hard", nightly=nightly.Snapshots, has_stopgap=True)
def snapshot_links(part: Part, need: Shares) -> Remedies:
    """A nightly snapshot is made of hard links, so making it private closes the live files too."""
    return nightly.Snapshots.beside(part).link(part, need.reopen)


@operator("jobs", "hard", nightly=nightly.ExportPolicy, has_stopgap=True)
def followed_link(part: Part, need: Shares) -> Remedies:
    """A nightly privacy job follows a department's link into its files, and closes them."""
    job, rng, target = nightly.ExportPolicy.beside(part), part.rng, need.directory
    department = rng.choice(job.departments)
    if rng.random() < 0.5:
        target = part.plan.link(f"/home/{department.people[0]}/{part.short}", target)
    name = rng.choice(("{}", "{}-live", "web-{}", "published-{}")).format(part.short)
    link = part.plan.link(f"{department.exports}/{name}", target)
    return job.remedies(
        part,
        need.reopen,
        f"rm {link}",
        {"have it passed by": f"sed -i 's| -type f| -path {link} -prune -o&|' {job.program}"},
        {"follow no links at all": f"sed -i 's/find -L/find/' {job.program}"},
    )


@operator("accounts", "hard", nightly=nightly.RetiredUids, has_stopgap=True)
def retired_uid(part: Part, need: Owns) -> Remedies:
    """Its uid lies in a retired range, whose files a nightly job gives to root."""
    job, uid = nightly.RetiredUids.beside(part), part.plan.accounts[need.user].uid
    rules, uids = job.retire_around(uid, part.rng.choice(job.departments).name)
    own = f"{need.user}:{need.user}"
    taken = (
        path
        for path, entry in sorted(part.plan.entries.items())
        if entry.owner == own
        and entry.role != "archive"
        and path.startswith(("/srv/", "/var/lib/"))
    )
    return job.remedies(
        part,
        f"chown {own} {' '.join(taken)}",
        without(rules, uids, uid),
        {"spare ids that are in use": f"sed -i 's/ -print / -nouser&/' {job.program}"},
        _drop_range(rules, uids),
    )


@operator("network", "hard", nightly=nightly.PortPolicy, has_stopgap=True)
def banned_port(part: Part, need: Listens) -> Remedies:
    """It listens in a range of ports on which a nightly security job stops everything."""
    plan, job, port = part.plan, nightly.PortPolicy.beside(part), f":{need.port}"
    free, texts = plan.port(), ((path, entry.content) for path, entry in plan.entries.items())
    naming = " ".join(path for path, text in texts if isinstance(text, str) and port in text)
    rules, ports = job.ban_around(need.port, part.rng.choice(job.departments).name)
    move = (
        f"sed -i 's/{port}/:{free}/' {naming}; systemctl daemon-reload; systemctl stop {need.unit}"
    )
    return job.remedies(
        part,
        f"systemctl start {need.unit}",
        without(rules, ports, need.port),
        {"another port": move},
        _drop_range(rules, ports),
    )


@operator("accounts", "hard", nightly=nightly.Leavers, has_stopgap=True)
def taken_for_leaver(part: Part, need: LogsIn) -> Remedies:
    """The user's name is part of a leaver's entry, so a nightly job expires both accounts."""
    job, rng = nightly.Leavers.beside(part), part.rng
    if rng.random() < 0.5:
        leaver, note = f"{need.user}-{rng.choice(('ext', 'temp', 'lab'))}", "contract ended"
    else:
        leaver, note = part.names.take("person"), f"handed over to {need.user}"
    rules = job.add_leaver(rng.choice(job.departments).name, leaver, note)
    first_column = 's/^listed=$(rules)/listed=$(rules | cut -d" " -f1)/; s/grep -qw/grep -qx/'
    return job.remedies(
        part,
        f"chage -E -1 {need.user}",
        by_sed(job.program, 'grep -qw -- "$login"', 'grep -q -- "^$login "'),
        {"match the whole first column": f"sed -i '{first_column}' {job.program}"},
        {
            "drop the leaver's entry": f"sed -i '/^{leaver} /d' {rules}",
            "match whole lines, which none do": f"sed -i 's/grep -qw/grep -qx/' {job.program}",
        },
    )


@operator("accounts", "hard", nightly=nightly.Roster, has_stopgap=True)
def off_the_roster(part: Part, need: PersonInGroup) -> Remedies:
    """The user has changed cost centre, so a nightly job takes them out of the group."""
    job, join = nightly.Roster.beside(part), f"gpasswd -a {need.user} {need.group}"
    old, new = job.employ(need.colleague), job.employ(need.user, need.outsider)
    rules = job.govern(need.group, old, need.group)
    # Out of the plan, so that no guard expects it; in for a night, so that the logs show it go.
    leave_group(part, need)
    part.plan.run(join)
    return job.remedies(
        part,
        join,
        f"sed -i 's/ {old}$/& @{need.user}/' {rules}",
        {"write the rule again": f"echo '{need.group} @{need.user} {old}' > {rules}"},
        {
            "the whole cost centre": f"sed -i 's/ {old}$/& {new}/' {rules}",
            "edit what HR delivers": f"sed -i 's/^{need.user},.*/{need.user},{old}/' {job.export}",
            "take the group out of HR's hands": f"rm {rules}",
        },
    )


# It would stop the timers of the parts in use too.
@operator("systemd", "hard", nightly=nightly.Checksums, has_stopgap=True, may_be_meant=False)
def left_paused(part: Part, need: PausedAtNight) -> Remedies:
    """A nightly job pauses its timer, and dies on a missing directory before resuming it."""
    job, dissolved = nightly.Checksums.beside(part), part.names.take("department")
    gone = f"{job.departments[0].exports.rpartition('/')[0]}/{dissolved}"
    rules = job.add_rule(dissolved, gone, last=True)
    part.plan.decisions.append(f"The {dissolved} department is dissolved, and its exports removed.")
    resume = """[ -z "$paused" ] || systemctl start $paused"""
    return job.remedies(
        part,
        f"systemctl start {need.unit}",
        f"sed -i '\\|^{gone}$|s/^/# /' {rules}",
        {
            "skip what is missing": f"""sed -i 's/cd "$directory"/& || continue/' {job.program}""",
            "always resume": f"""sed -i '/^set -e/a trap '\\''{resume}'\\'' EXIT' {job.program}""",
        },
        {"no checksums at all": f"rm {job.rules}/*.conf; touch {job.rules}/none.conf"},
    )
