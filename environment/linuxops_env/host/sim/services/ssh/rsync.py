"""The rsync command, which is here because it logs in by ssh for a path such as `host:dir`."""

import posixpath

from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.programs.files.rsync.program import synchronise
from linuxops_env.host.sim.programs.files.rsync.settings import Settings, give_up
from linuxops_env.host.sim.programs.network.config_files import expand_glob, is_glob
from linuxops_env.host.sim.services.ssh.config_syntax import FatalError
from linuxops_env.host.sim.services.ssh.programs import SSH_OPTIONS, client_for
from linuxops_env.host.sim.services.ssh.sessions import try_shell


def _host_of(path: str) -> str:
    host, colon, _ = path.partition(":")
    return host if colon and "/" not in host else ""


def _log_in(settings: Settings, host: str, role: str) -> Files:
    process = settings.process
    shell = settings.given.get("e") or process.env.get("RSYNC_RSH") or "ssh"
    program, *args = shell.split() or [""]
    options = SSH_OPTIONS.parse(process, args) if posixpath.basename(program) == "ssh" else None
    if options is None or options.operands or set(shell) & set("'\""):
        process.unsupported(f"the remote shell {shell!r}")
    client = client_for(process, host, options.given)
    try:
        login = client.log_in(client.connect())
    except FatalError as error:
        if str(error):
            client.say(str(error), "FATAL")
        process.warn(f"connection unexpectedly closed (0 bytes received so far) [{role}]")
        give_up(process, 255, "io.c(285)", role)
    if login.forced_command is not None:
        process.unsupported("copying with a forced command")
    # The far half runs under the user's shell, and anything that the shell prints derails it.
    status, noise = try_shell(process, login)
    if noise:
        process.eprint("protocol version mismatch -- is your shell clean?")
        process.eprint("(see the rsync manpage for an explanation)")
        give_up(process, 2, "compat.c(625)", role)
    if status:
        process.warn(f"connection unexpectedly closed (0 bytes received so far) [{role}]")
        give_up(process, 12, "io.c(285)", role)
    return login.files()


def _far_path(files: Files, operand: str) -> str:
    path = operand.partition(":")[2]
    return files.cwd + path[1:] if path.partition("/")[0] == "~" else path or "."


@command("/usr/bin/rsync")
def rsync(process: Process) -> int:
    settings = Settings(process)
    paths = settings.given.operands
    if not paths:
        process.unsupported("the usage page")
    sources, target = paths[:-1] or paths, paths[-1] if paths[1:] else ""
    for path in filter(_host_of, paths):
        if path.partition(":")[2].startswith((":", "//")) or "[" in _host_of(path):
            process.unsupported("an rsync daemon, or an address in brackets")
    host, *others = map(_host_of, sources)
    if any(other != host for other in others):
        process.unsupported("sources on several hosts")
    if host and _host_of(target):
        process.eprint("The source and destination cannot both be remote.")
        give_up(process, 1, "main.c(1471)", "Receiver")
    if host:
        settings.source = files = _log_in(settings, host, "Receiver")
        named, sources = [_far_path(files, source) for source in sources], []
        for path in named:
            sources += (is_glob(path) and expand_glob(files, files.absolute(path))) or [path]
        settings.pulls = True
    elif _host_of(target):
        settings.target = _log_in(settings, _host_of(target), "sender")
        settings.pushes, target = True, _far_path(settings.target, target)
    return synchronise(settings, sources, target or ".")
