"""One run of rsync, from the list of files to the summary."""

import posixpath

from linuxops_env.host.sim.programs.files.messages import parent_name
from linuxops_env.host.sim.programs.files.rsync.receiving import Receiver
from linuxops_env.host.sim.programs.files.rsync.reporting import Report
from linuxops_env.host.sim.programs.files.rsync.sending import Entry, Sender
from linuxops_env.host.sim.programs.files.rsync.settings import Settings, give_up, reason


def _prepare(settings: Settings, report: Report, target: str, is_single: bool) -> tuple[bool, bool]:
    """Whether the destination is a directory, and whether it had to be made."""
    process, files = settings.process, settings.target
    if files.is_dir(target):
        return True, False
    if files.find(target.rstrip("/")) and not is_single:
        process.eprint("ERROR: destination must be a directory when copying more than 1 file")
        give_up(process, 3, "main.c(777)", "Receiver")
    is_file = is_single and not target.endswith("/")
    directory = parent_name(target) if is_file else target.rstrip("/")
    try:
        if "mkpath" in settings.given and not files.is_dir(directory):
            count, above = 0, directory
            while not files.find(above) and above != parent_name(above):
                count, above = count + 1, parent_name(above)
            if not settings.is_dry:
                files.makedirs(directory)
            if settings.info["name"]:
                report.remote_message(
                    f"created {count} director{'y' if count == 1 else 'ies'} for {directory}"
                )
            return not is_file, not is_file
        if is_file:
            files.stat(f"{directory}/.")
        elif not settings.is_dry:
            files.mkdir(directory)
    except OSError as error:
        call, status, line = ("change_dir#3", 3, 855) if is_file else ("mkdir", 11, 808)
        report.error("Receiver", f"{call} {report.full(directory)} failed: {reason(error)}")
        give_up(process, status, f"main.c({line})", "Receiver")
    if settings.info["name"] and not is_file:
        report.remote_message(f"created directory {directory}")
    return not is_file, not is_file


def _transfer(settings: Settings, report: Report, entries: list[Entry], target: str) -> int:
    """Gives the number of deletions that --max-delete stopped."""
    process, given = settings.process, settings.given
    is_single = len(entries) == 1 and not entries[0].inode.is_dir
    is_directory, is_new = _prepare(settings, report, target, is_single)
    for option in ("link-dest", "compare-dest"):
        for directory in given.all(option):
            path = posixpath.join(target if is_directory else parent_name(target), directory)
            if not settings.target.is_dir(posixpath.normpath(path)):
                process.eprint(f"--{option} arg does not exist: {settings.target.absolute(path)}")
    is_chatty = len(given.all("v")) > 1
    if is_chatty:
        report.remote_message("delta-transmission disabled for local transfer or --whole-file")
    receiver = Receiver(settings, report, target, None if is_directory else target)
    receiver.receive(entries, is_new)
    if is_chatty:
        sent = 0 if settings.is_dry else report.moved
        report.message(f"total: matches=0  hash_hits=0  false_alarms=0 data={sent}")
    return receiver.spared


def synchronise(settings: Settings, sources: list[str], target: str) -> int:
    process, given, report = settings.process, settings.given, Report(settings)
    is_incremental = not given.last_of(
        "delete-before", "delete-after", "m", "no-inc-recursive", "delay-updates"
    )
    if settings.info["flist"] and "r" in settings.on and is_incremental:
        report.message(f"{'receiving' if settings.pulls else 'sending'} incremental file list")
    elif settings.info["flist"] and settings.on & set("rd"):
        report.message(f"{'receiving' if settings.pulls else 'building'} file list ... done")
    entries, spared = Sender(settings, report).collect(sources), 0
    for entry in entries:
        report.note_listed(entry.name, entry.inode)
        if settings.lists:
            report.listing(entry.name, entry.inode)
    if entries and not settings.lists:
        spared = _transfer(settings, report, entries, target)
    if spared:
        process.eprint(f"Deletions stopped due to --max-delete limit ({spared} skipped)")
    report.summary()
    if spared or report.has_errors:
        place, role = ("main.c(1956)", "Receiver") if settings.pulls else ("main.c(1394)", "sender")
        give_up(process, 25 if spared else 23, place, role)
    return 0
