"""nginx's configuration, with its includes written out."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from linuxops_env.host.formats.nginx_syntax import statements
from linuxops_env.tasks.survey.config.setting import Setting, Settings
from linuxops_env.tasks.survey.view import View

PLACE: Final = "/etc/nginx"
_MAX_INCLUDES: Final = 500
_MAX_DEPTH: Final = 30
# These do nothing until a site uses them.
_DEFINITIONS: Final = ("upstream", "map", "log_format", "limit_req_zone", "limit_conn_zone")


class ExpandedDirective(NamedTuple):
    name: str
    args: tuple[str, ...]
    source: str
    inner: list["ExpandedDirective"]

    def named(self, *names: str) -> list["ExpandedDirective"]:
        return [each for each in self.inner if each.name in names]

    def below(self) -> Iterator["ExpandedDirective"]:
        for each in self.inner:
            yield each
            yield from each.below()

    @property
    def meaning(self) -> tuple[object, ...]:
        """Order matters only among directives of a kind."""
        ordered = sorted(self.inner, key=lambda each: each.name.replace("deny", "allow"))
        return self.name, self.args, tuple(each.meaning for each in ordered)


def configuration(view: View) -> ExpandedDirective:
    top, includes = ExpandedDirective("", (), "", []), 0

    def read(path: str, block: ExpandedDirective, depth: int) -> None:
        nonlocal includes
        opened, source = [block], view.real(path)
        for words, end, _ in statements(view.settings(path)):
            if end == "}" and len(opened) > 1:
                opened.pop()
            elif words[:1] == ("include",) and words[1:]:
                for each in view.glob(words[1] if words[1][:1] == "/" else f"{PLACE}/{words[1]}"):
                    if (includes := includes + 1) < _MAX_INCLUDES and depth < _MAX_DEPTH:
                        read(each, opened[-1], depth + len(opened))
            elif words:
                opened[-1].inner.append(ExpandedDirective(words[0], words[1:], source, []))
                opened += opened[-1].inner[-1:] * (end == "{" and len(opened) < _MAX_DEPTH)

    read(f"{PLACE}/nginx.conf", top, 0)
    return top


def sites(view: View) -> dict[str, list[ExpandedDirective]]:
    """The server blocks that have each name."""
    found: dict[str, list[ExpandedDirective]] = {}
    for http in view.once(configuration).named("http"):
        for server in http.named("server"):
            names = [name for each in server.named("server_name") for name in each.args]
            for name in names or ["_"]:
                found.setdefault(name, []).append(server)
    return found


def site(name: str) -> str:
    return "nginx's default site" if name == "_" else f"nginx's site {name}"


def settings(view: View) -> Settings:
    found: Settings = {
        # A second block of the same name is ignored, so one that is the same changes nothing.
        site(name): Setting([*dict.fromkeys(s.meaning for s in blocks)], [s.source for s in blocks])
        for name, blocks in view.once(sites).items()
    }
    top = view.once(configuration)
    shared: dict[str, list[object]] = {}
    for each in (*top.inner, *(inner for http in top.named("http") for inner in http.inner)):
        if each.name not in ("http", "server", *_DEFINITIONS):
            shared.setdefault(each.name, []).append(each.meaning)
    return found | {f"nginx's setting `{name}`": Setting(value) for name, value in shared.items()}
