"""The variables that sudo gives a command."""

from collections.abc import Mapping

from linuxops_env.host.formats.accounts import User
from linuxops_env.host.sim.libc.patterns import glob_match
from linuxops_env.host.sim.programs.accounts.login import shell_of


def survives(settings: Mapping[str, str], name: str, value: str, *, reset: bool) -> bool:
    """Whether one of the caller's variables reaches the command."""

    def listed(setting: str) -> bool:
        patterns = settings.get(setting, "").split()
        return name in patterns or any(glob_match(p, name) for p in patterns if "*" in p)

    if name == "PATH" and "secure_path" in settings:
        return False
    if listed("env_check"):
        return ".." not in value if name == "TZ" else "/" not in value and "%" not in value
    return listed("env_keep") if reset else not listed("env_delete")


def command_environment(
    settings: Mapping[str, str],
    inherited: Mapping[str, str],
    target: User,
    *,
    reset: bool,
    set_home: bool,
) -> dict[str, str]:
    env = {k: v for k, v in inherited.items() if survives(settings, k, v, reset=reset)}
    env["PATH"] = settings.get("secure_path") or env.get("PATH", "/usr/bin:/bin:/usr/sbin:/sbin")
    if reset:
        env.setdefault("MAIL", f"/var/mail/{target.name}")
    for name in ("LOGNAME", "USER"):
        if "set_logname" in settings and not (reset and name in env):
            env[name] = target.name
        elif name in inherited:
            env[name] = inherited[name]
    if set_home or "always_set_home" in settings or (reset and "HOME" not in env):
        env["HOME"] = target.home
    env.setdefault("SHELL", shell_of(target))
    env.setdefault("TERM", "unknown")
    return env
