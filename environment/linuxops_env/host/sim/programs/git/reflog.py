"""git reflog."""

import re

from linuxops_env.host.formats.git.errors import GitError, NotModelledError
from linuxops_env.host.formats.git.refs import STASH
from linuxops_env.host.sim.programs.git.log import log
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.times import read_loose


def remove_entry(repo: Repository, ref: str, number: int) -> None:
    moves = repo.refs.log(ref)
    repo.write_log(ref, moves[:number] + moves[number + 1 :])


def cutoff(repo: Repository, text: str) -> float:
    """What is older than this has expired."""
    if text in ("now", "all", "never", "false"):
        return float("inf" if text in ("now", "all") else "-inf")
    return read_loose(text, repo.process.now)[0]


def expire(repo: Repository, args: list[str]) -> None:
    given, store = repo.parse("expire= expire-unreachable= all", args), repo.store
    oldest = cutoff(repo, given.get("expire") or "90 days")
    oldest_lost = cutoff(repo, given.get("expire-unreachable") or "30 days")
    refs = repo.refs.all()
    for ref in (
        ["HEAD", *refs] if "all" in given else filter(None, map(repo.refs.expand, given.words))
    ):
        moves = repo.refs.log(ref)
        if moves and (ref != STASH or given.any("expire", "expire-unreachable")):
            tips = [*refs.values(), repo.head] if ref == "HEAD" else [refs.get(ref)]
            reached = store.ancestors(filter(None, (store.peel(t, "commit") for t in tips if t)))
            reached.add("0" * 40)
            moves = [move for move in moves if move.who.time >= oldest]
            repo.write_log(
                ref, [m for m in moves if m.who.time >= oldest_lost or reached >= {*m[:2]}]
            )


def reflog(repo: Repository, args: list[str]) -> None:
    action = args[0] if args else "show"
    if action == "expire":
        expire(repo, args[1:])
    elif action == "delete":
        for word in repo.parse("", args[1:]).words:
            found = re.fullmatch(r"(.+)@\{([0-9]{1,9})\}", word)
            if not (found and (ref := repo.refs.expand(found[1]))):
                raise GitError(f"error: not a reflog: {word}", 255)
            remove_entry(repo, ref, int(found[2]))
    elif action == "exists":
        raise NotModelledError("reflog exists")
    else:
        log(repo, ["-g", "--oneline", *args[action == "show" :]])
