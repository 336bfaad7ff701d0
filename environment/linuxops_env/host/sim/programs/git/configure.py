"""git config."""

from typing import Final

from linuxops_env.host.formats.git.errors import GitError, NotModelledError, fatal, usage
from linuxops_env.host.sim.libc.patterns import compile_regex
from linuxops_env.host.sim.programs.git.invocation import SYSTEM_CONFIG, Arguments, Invocation
from linuxops_env.host.sim.programs.git.repository import Repository, open_repository
from linuxops_env.host.sim.programs.git.settings import (
    Config,
    Setting,
    as_boolean,
    canonical,
    edited,
    parse_settings,
)

_ACTIONS: Final = (
    "get",
    "get-all",
    "get-regexp",
    "list",
    "add",
    "replace-all",
    "unset",
    "unset-all",
)
_VALUED: Final = (["-f"], ["--file"], ["--type"], ["--default"])
_OPTIONS: Final = """
get get-all get-regexp list|l add replace-all unset unset-all global system local file|f=
bool type= default= show-origin show-scope name-only
"""


def within_repository(run: Invocation) -> Invocation:
    """With the repository's settings too, if there is one that git may read."""
    try:
        return open_repository(run)
    except GitError:
        return run


def _file(run: Invocation, given: Arguments) -> str:
    named = {"global": run.global_config, "system": SYSTEM_CONFIG, "file": given.get("file")}
    if path := named.get(given.last_of(*named) or ""):
        return path
    if not isinstance(run, Repository):
        local = "--local can only be used inside a git repository"
        raise fatal(local if "local" in given else "not in a git directory")
    return ".git/config" if run.git_dir == run.files.absolute(".git") else run.path("config")


def _matching(run: Invocation, settings: list[Setting], pattern: str | None) -> list[Setting]:
    if pattern is None:
        return settings
    regex = compile_regex(run.process, pattern.removeprefix("!"), extended=True)
    return [s for s in settings if regex.search(s.value or "") != pattern.startswith("!")]


def _read(run: Invocation, given: Arguments, action: str) -> int:
    settings, (key, pattern) = run.config.settings, [*given.words, None, None][:2]
    if scope := given.last_of("global", "system", "local", "file"):
        path = _file(run, given)
        if action == "list" and not run.files.find(path):
            raise fatal(f"unable to read config file '{path}': No such file or directory")
        settings = Config(parse_settings(run.text_of(path), path, scope)).settings
    if key is not None and action == "get-regexp":
        regex = compile_regex(run.process, key, extended=True, ignore_case=True)
        settings = [setting for setting in settings if regex.search(setting.key)]
    elif key is not None:
        try:
            key = canonical(key)
        except GitError as error:
            raise GitError(error.text) from None
        settings = [setting for setting in settings if setting.key == key]
    settings = _matching(run, settings, pattern)[-1 if action == "get" else 0 :]
    if not settings and "default" in given:
        settings = [Setting(key or "", given.get("default"))]
    for setting in settings:
        text = setting.value
        if "bool" in given or given.get("type") == "bool":
            text = str(as_boolean(setting.key, text)).lower()
        if action in ("list", "get-regexp"):
            joint = "=" if action == "list" else " "
            text = setting.key + ("" if text is None or "name-only" in given else joint + text)
        lead = f"{setting.scope}\t" * ("show-scope" in given)
        run.process.print(lead + f"{setting.origin}\t" * ("show-origin" in given) + (text or ""))
    return int(not settings and action != "list")


def _write(run: Invocation, given: Arguments, action: str) -> int:
    path, (key, *rest) = _file(run, given), given.words
    value, pattern = [*[None] * action.startswith("unset"), *rest, None][:2]
    text, wanted = run.text_of(path), canonical(key)
    if value is not None and ("bool" in given or given.get("type") == "bool"):
        value = str(as_boolean(key, value)).lower()
    old = [setting for setting in parse_settings(text, path) if setting.key == wanted]
    old = [] if action == "add" else _matching(run, old, pattern)
    if len(old) > 1 and not action.endswith("all"):
        refusal = (
            "\nerror: cannot overwrite multiple values with a single value\n"
            f"       Use a regexp, --add or --replace-all to change {key}."
        )
        raise GitError(f"warning: {wanted} has multiple values" + refusal * (action == "set"), 5)
    if value is None and not old:
        return 5
    target, before = run.files.absolute(path), run.files.find(path)
    try:
        run.replace_file(run.files.realpath(target), edited(text, key, value, old))
    except (GitError, OSError) as error:
        reason = str(error).partition("\n")[0].rpartition("': ")[2].rstrip(".")
        reason = error.strerror or "" if isinstance(error, OSError) else reason
        raise GitError(f"error: could not lock config file {path}: {reason}", 255) from None
    if before:
        run.files.chmod(target, before.permissions)
    return 0


def config(run: Invocation, args: list[str]) -> int:
    # Options end at the key, so that a value may start with a dash.
    cut = next(
        (n for n, arg in enumerate(args) if arg[:1] != "-" and args[n - 1 : n] not in _VALUED),
        len(args),
    )
    given = run.parse(_OPTIONS, [*args[:cut], "--", *args[cut:]] if "--" not in args else args)
    if given.get("type") not in (None, "bool"):
        raise NotModelledError(f"--type={given.get('type')}")
    count = len(given.words)
    action = given.last_of(*_ACTIONS) or ("get" if count == 1 else "set")
    counts = {"list": (0,), "add": (2,), "set": (2, 3), "replace-all": (2, 3)}.get(action, (1, 2))
    if count not in counts:
        raise usage("config [<options>]")
    reads = action.startswith("get") or action == "list"
    return (_read if reads else _write)(within_repository(run), given, action)
