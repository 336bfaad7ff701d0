"""Editing an INI file whose sections share their key names."""

from collections import Counter
from typing import Final

from linuxops_env.host.protocol import HostProvisioner
from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.shell.assignment import WORKSPACE, Assignment, shell_task
from linuxops_env.tasks.shell.samples import addresses, token
from linuxops_env.tasks.shell.workspace import (
    Workspace,
    WrongAnswerError,
    as_text,
    cut,
    judged_by,
    quoted,
    require,
)

_PROMPT: Final = """
Make three changes to service.ini:
- In section [{tuned}], set `timeout` to {timeout}.
- In section [{moved}], set `url` to {url}
- In section [{extended}], add `retries`, which is not set there yet, with the value {retries}.

No key may be set twice in a section. Keep every other setting and every comment, and keep the
file's owner, group and mode.
"""
_SECTIONS: Final = ("database", "cache", "queue", "search", "storage", "metrics")
_OWNER, _GROUP, _MODE = "root", "www-data", 0o640
_COMMENTED_OUT: Final = "; retries = 1"
# The key under which a section's own line counts as a setting.
_HEADING: Final = "[]"

Setting = tuple[str, str, str]


def _parse(lines: list[str]) -> tuple[list[Setting], set[str]]:
    """The settings, as section, key and value, and the comments."""
    section, settings, comments = "", [], set()
    for line in filter(None, map(str.strip, lines)):
        if line.startswith((";", "#")):
            comments.add(line)
        elif line.startswith("[") and line.endswith("]"):
            section = line[1:-1]
            settings.append((section, _HEADING, ""))
        else:
            key, _, value = line.partition("=")
            settings.append((section, key.strip(), value.strip()))
    return settings, comments


def _require_settings(found: list[Setting], wanted: dict[tuple[str, str], str]) -> None:
    def name(section: str, key: str) -> str:
        return cut(f"the section [{section}]" if key == _HEADING else f"[{section}] {key}")

    def shown(key: str, value: str | None) -> str:
        return "absent" if value is None else "there" if key == _HEADING else quoted(value)

    for place, count in Counter(setting[:2] for setting in found).items():
        require(count == 1, f"{name(*place)} appears {count} times, and may appear only once")
    values = {(section, key): value for section, key, value in found}
    for place in sorted(wanted.keys() | values.keys()):
        if values.get(place) != wanted.get(place):
            has, should = (shown(place[1], each.get(place)) for each in (values, wanted))
            raise WrongAnswerError(f"{name(*place)} is {has}, and should be {should}")


def _generate(rng: TaskRandom) -> Assignment:
    tuned, moved, extended, other = rng.sample(_SECTIONS, 4)
    sections = [tuned, f"{tuned}.replica", moved, extended, other]
    rng.shuffle(sections)
    lines = [f"# Managed by the platform team. Revision {token(rng, 7)}."]
    for section, address in zip(sections, addresses(rng, len(sections)), strict=True):
        lines += ["", f"[{section}]", f"url = tcp://{address}:{rng.randint(1024, 9999)}/main"]
        lines += [f"; timeout = {rng.randint(1, 9)} was too short for {section}"]
        lines += [f"connect_timeout = {rng.randint(2, 9)}", f"timeout{rng.choice((' = ', '='))}30"]
        lines += [_COMMENTED_OUT if section == extended else f"retries = {rng.randint(1, 3)}"]
        lines += [f"secret = {token(rng)}"]
    timeout, retries = rng.randint(45, 300), rng.randint(4, 12)
    url = f"https://{moved}-{token(rng, 4)}.internal/v2?tls=on&pool={rng.randint(2, 30)}"
    settings, comments = _parse(lines)
    expected = {(section, key): value for section, key, value in settings}
    expected |= {(tuned, "timeout"): str(timeout), (moved, "url"): url}
    expected[extended, "retries"] = str(retries)

    def prepare(host: HostProvisioner) -> None:
        host.write(
            f"{WORKSPACE}/service.ini", as_text(lines), mode=_MODE, owner=f"{_OWNER}:{_GROUP}"
        )

    def check(workspace: Workspace) -> None:
        found, kept = _parse(workspace.lines("service.ini", lines))
        _require_settings(found, expected)
        # Turning the commented-out line into the setting is a fair way to add it.
        lost = min(comments - {_COMMENTED_OUT} - kept, default=None)
        require(lost is None, f"a comment was changed or removed: {lost!r} should be there")
        info = workspace.info("service.ini")
        assert info is not None
        require(
            (info.owner, info.group, info.mode) == (_OWNER, _GROUP, _MODE),
            f"the file's owner, group or mode changed: it has {info.owner}:{info.group} "
            f"{info.mode:o}, and should have {_OWNER}:{_GROUP} {_MODE:o}",
        )

    def sed(scope: str = rf"/^\[{tuned}\]/,/^\[/", address: str = url.replace("&", r"\&")) -> str:
        return (
            rf"sed -i -e '{scope} s/^timeout *=.*/timeout = {timeout}/' "
            rf"-e '/^\[{moved}\]/,/^\[/ s|^url *=.*|url = {address}|' "
            rf"-e '/^\[{extended}\]/a retries = {retries}' service.ini"
        )

    awk = f"""awk '/^\\[/ {{section = $0}}
section == "[{tuned}]" && /^timeout/ {{$0 = "timeout={timeout}"}}
section == "[{moved}]" && /^url/ {{$0 = "url={url}"}}
section == "[{extended}]" && /^; retries/ {{$0 = "retries={retries}"}}
{{print}}' service.ini > new.ini"""
    return Assignment(
        _PROMPT.format(
            tuned=tuned, moved=moved, extended=extended, timeout=timeout, url=url, retries=retries
        ),
        prepare,
        judged_by(check),
        oracle=sed(),
        alternatives={"awk, uncommenting": f"{awk}; cat new.ini > service.ini"},
        cheats={
            "every section": sed(scope=""),
            "ampersand not escaped": sed(address=url),
            "access lost": f"{awk}; mv new.ini service.ini",
            "comments dropped": f"{sed()}; sed -i '/^;/d' service.ini",
            "appended": rf"printf '[{tuned}]\ntimeout = {timeout}\n[{moved}]\nurl = {url}\n"
            rf"[{extended}]\nretries = {retries}\n' >> service.ini",
        },
    )


TASK: Final = shell_task(
    "config-edit", "medium", "Change three settings of an INI file, and nothing else.", _generate
)
