"""`return`, `rewrite`, `set`, `break` and `if`, which run in the order written."""

from typing import Literal

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.services.nginx.arguments import URL_STARTS
from linuxops_env.host.sim.services.nginx.config import Block
from linuxops_env.host.sim.services.nginx.static import content_type
from linuxops_env.host.sim.services.nginx.variables import expand
from linuxops_env.host.sim.services.nginx.visit import Refusal, Reply, Visit

REDIRECTS = (301, 302, 303, 307, 308)
Stop = Reply | Refusal | Literal["last", "break"]


def run_script(visit: Visit, block: Block) -> Stop | None:
    """What ended the script early, if anything did."""
    for step in block.script:
        visit.machine.budget.spend(5)
        name, args, _ = step.opener
        stop: Stop | None = None
        if name == "return":
            stop = _return(visit, args)
        elif name == "break":
            stop = "break"
        elif name == "rewrite":
            stop = _rewrite(visit, step)
        elif name == "set" and args[0] == "$args":
            visit.args = expand(visit, args[1])
        elif name == "set":
            visit.values[args[0][1:].lower()] = expand(visit, args[1])
        elif _holds(visit, step):
            visit.block = step if step.context == "f" else visit.block
            stop = run_script(visit, step)
        if stop is not None:
            return stop
    return None


def _return(visit: Visit, args: tuple[str, ...]) -> Reply | Refusal:
    if args[0].startswith(URL_STARTS):
        return Refusal(302, expand(visit, args[0]))
    status, text = int(args[0]), expand(visit, "".join(args[1:]))
    if status in REDIRECTS:
        return Refusal(status, text)
    if status >= 400 and not args[1:]:
        return Refusal(status)
    body = encode(text)
    return Reply(status, body, content_type(visit), len(body))


def _rewrite(visit: Visit, step: Block) -> Stop | None:
    _, replacement, flag, *_ = (*step.opener.args, "")
    if step.pattern is None or not visit.matches(step.pattern, visit.uri):
        return None
    template, mark, query = replacement.removesuffix("?").partition("?")
    path, kept = expand(visit, template), "" if replacement.endswith("?") else visit.args
    args = "&".join(filter(None, [expand(visit, query), kept])) if mark else kept
    if flag in ("redirect", "permanent") or replacement.startswith(URL_STARTS):
        joint = "&" if "?" in path else "?"
        return Refusal(301 if flag == "permanent" else 302, path + joint + args if args else path)
    if not path:
        visit.log("error", "the rewritten URI has a zero length")
        return Refusal(500)
    visit.uri, visit.args, visit.internal, visit.rewritten = path, args, True, True
    return "last" if flag == "last" else "break" if flag == "break" else None


def _holds(visit: Visit, step: Block) -> bool:
    words = step.opener.args
    if len(words) == 1:
        return expand(visit, words[0]) not in ("", "0")
    if len(words) == 2:
        inode = visit.files.find(expand(visit, words[1]))
        kinds = inode and {"f": inode.is_file, "d": inode.is_dir, "x": inode.mode & 0o100}
        return bool(kinds and kinds.get(words[0][-1], True)) != words[0].startswith("!")
    value = expand(visit, words[0])
    same = visit.matches(step.pattern, value) if step.pattern else value == expand(visit, words[2])
    return same != words[1].startswith("!")
