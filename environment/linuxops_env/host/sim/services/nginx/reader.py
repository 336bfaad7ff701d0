"""Reads the files of a configuration into blocks, stopping at the mistake that nginx stops at."""

from collections.abc import Callable, Iterator, Sequence
from typing import Final

from linuxops_env.host.formats.nginx_syntax import (
    END_OF_FILE,
    ConfigError,
    Directive,
    Statement,
    UnmodelledError,
    reason,
    statements,
)
from linuxops_env.host.sim.kernel.accounts import read_accounts
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.network import split_endpoint
from linuxops_env.host.sim.kernel.resolver import resolve_to_dial
from linuxops_env.host.sim.programs.network.config_files import (
    MAX_INCLUDE_DEPTH,
    expand_glob,
    is_glob,
)
from linuxops_env.host.sim.services.nginx import (
    addresses,
    arguments,
    consistency,
    directives,
    logs,
    tables,
    zones,
)
from linuxops_env.host.sim.services.nginx.config import (
    COMBINED,
    STREAMS,
    Block,
    Config,
    Map,
    from_prefix,
)
from linuxops_env.host.sim.services.nginx.regexes import Pattern, compile_pattern
from linuxops_env.host.sim.services.nginx.variables import is_fixed, names_in

COMMAND_LINE: Final = "command line"
PROCESSORS: Final = 2
MAX_WORKERS: Final = 64
MAX_NESTING: Final = 24
STATEMENT_WORK: Final = 15
_CONTEXTS: Final = {
    "events": "e", "http": "h", "server": "s", "location": "l", "upstream": "u", "limit_except": "x"
}  # fmt: skip
_MODIFIERS: Final = ("=", "^~", "~*", "~")
_TABLES: Final = ("map", "geo", "split_clients")
_CACHES: Final = ("proxy_cache", "fastcgi_cache", "uwsgi_cache", "scgi_cache")
_ZONES: Final = {
    **dict.fromkeys(_CACHES, zones.use_cache),
    **{f"{name}_path": zones.declare_cache for name in _CACHES},
    "limit_conn": zones.limit_connections,
    "limit_conn_zone": zones.declare_limit,
    "limit_req": zones.limit_requests,
    "limit_req_zone": zones.declare_limit,
    "ssl_session_cache": zones.session_cache,
    "zone": zones.upstream_zone,
}

Source = tuple[str, Iterator[Statement]]


class Reader:
    """`used` and `defined` are names of variables, which can be compared only at the end."""

    def __init__(self, files: Files, path: str, warn: Callable[[str], None]) -> None:
        self.files, self.budget, self.warn = files, files.table.budget, warn
        self.config = Config(path, Block("m", Directive("", (), path)))
        self.config.log_formats["combined"] = (COMBINED, "default")
        self.used: dict[str, None] = {}
        self.defined: set[str] = set()
        self.passes: list[Directive] = []
        self.end_of_http = ""
        self._includes = self._depth = 0

    def read(self, preamble: str) -> None:
        self._read_block((COMMAND_LINE, statements(preamble)), self.config.main, False)
        self._read_file(self.config.path, self.config.main, None)

    def pattern(self, directive: Directive, source: str, ignore_case: bool = False) -> Pattern:
        pattern = compile_pattern(self.budget, directive, source, ignore_case)
        self.defined.update(map(str.lower, pattern.regex.groupindex))
        return pattern

    def _read_file(self, path: str, block: Block, include: Directive | None) -> None:
        try:
            text = self.files.read_text(path)
        except IsADirectoryError as error:
            raise ConfigError(f'pread() "{path}" failed {reason(error)}') from None
        except OSError as error:
            message = f'open() "{path}" failed {reason(error)}'
            raise include.error(message) if include else ConfigError(message) from None
        self.budget.spend(len(text))
        self.config.sources[path] = text
        self._read_block((path, statements(text)), block, False)

    def _read_block(self, source: Source, block: Block, in_braces: bool) -> str:
        """Gives the place where the block ends."""
        path, pending = source
        for words, end, line in pending:
            self.budget.spend(STATEMENT_WORK)
            if block.context == "types" and end == ";" and tables.add_new_type(block.types, words):
                continue
            place = path if path == COMMAND_LINE else f"{path}:{line}"
            if end == ("}" if in_braces else END_OF_FILE):
                return place
            if not words:
                if path == COMMAND_LINE and "end of file" in end:
                    end = 'unexpected end of parameter, expecting ";"'
                known = {
                    "}": 'unexpected "}"',
                    END_OF_FILE: 'unexpected end of file, expecting "}"',
                }
                raise ConfigError(f"{known.get(end, end)} in {place}")
            directive = Directive(words[0], words[1:], place)
            if block.context not in ("types", *_TABLES):
                self._take(source, block, directive, end == "{")
            elif end == "{":
                raise directive.error('unexpected "{"')
            elif directive.name == "include" and len(words) == 2:
                self._include(block, directive)
            elif block.types is not None:
                tables.add_types(block.types, directive, self.warn)
            elif block.context == "geo":
                tables.add_network(self.config.maps[block.path], directive, self.warn)
            elif block.context == "split_clients":
                tables.add_share(self.config.maps[block.path], directive)
            else:
                tables.add_mapping(self.config.maps[block.path], directive, self.pattern)
                self._use(directive, directive.args)
        return path

    def _use(self, directive: Directive, templates: Sequence[str]) -> None:
        for text in templates:
            if "$" in text:
                arguments.check_template(directive, text)
                self.used.update(dict.fromkeys(names_in(text)))

    def _define(self, directive: Directive, text: str) -> str:
        name = arguments.variable_name(directive, text)
        if is_fixed(name):
            raise directive.error(f'the duplicate "{text[1:]}" variable')
        self.defined.add(name)
        return name

    def _take(self, source: Source, block: Block, directive: Directive, opens: bool) -> None:
        name = directive.name
        rule = directives.rule_for(directive, block.context, opens)
        directives.check_value(directive, rule, block.own.get(name, ()), self.warn)
        if name == "charset_map":
            raise UnmodelledError(f"the directive {name}")
        if name == "include":
            return self._include(block, directive)
        arguments.check(directive, block, self.warn)
        if name in _ZONES:
            _ZONES[name](self.config, directive, block)
        if name in directives.UNMODELLED:
            self.config.unmodelled[name] = None
        self.config.families.add(name.partition("_")[0])
        self._use(directive, arguments.templates(directive))
        # One list holds both kinds of rule, since their order decides.
        block.own.setdefault("allow" if name == "deny" else name, []).append(directive)
        if not opens:
            return self._note(block, directive)
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise UnmodelledError(f"blocks nested more than {MAX_NESTING} deep")
        inner = self._open(block, directive)
        end = self._read_block(source, inner, True)
        self._depth -= 1
        return self._close(inner, source[0], end)

    def _include(self, block: Block, directive: Directive) -> None:
        self._includes += 1
        if self._includes > MAX_INCLUDE_DEPTH:
            raise UnmodelledError("files that include each other without end")
        pattern = self.config.beside(directive.args[0])
        for path in expand_glob(self.files, pattern) if is_glob(pattern) else [pattern]:
            self._read_file(path, block, directive)
        self._includes -= 1

    def _open(self, outer: Block, directive: Directive) -> Block:
        name, args = directive.name, directive.args
        block = Block(_CONTEXTS.get(name, name), directive, outer)
        if name == "server":
            self.config.servers.append(block)
        elif name == "location":
            self._location(outer, block)
        elif name == "if":
            block.context = "i" if outer.context == "s" else "f"
            block.opener = directive._replace(args=arguments.condition(directive))
            if len(test := block.opener.args) == 3 and "~" in test[1]:
                block.pattern = self.pattern(directive, test[2], "*" in test[1])
            outer.script.append(block)
        elif name == "limit_except":
            outer.limited = block
        elif name == "types":
            block.types = outer.types = outer.types or {}
        elif name == "upstream":
            block.path = args[0].lower()
            if block.path in self.config.upstreams:
                raise directive.error(f'duplicate upstream "{args[0]}"')
            self.config.upstreams[block.path], self.config.groups[block.path] = [], block
        elif name in _TABLES:
            block.path = self._define(directive, args[-1])
            self.config.maps[block.path] = Map(name, args[0] if args[1:] else "$remote_addr")
        return block

    def _close(self, block: Block, path: str, end: str) -> None:
        if block.context == "h":
            self.end_of_http = end
        elif block.context == "u" and not self.config.upstreams[block.path]:
            raise ConfigError(f"no servers are inside upstream in {end}")
        elif block.context in _TABLES:
            self._close_table(block, self.config.maps[block.path])
        if block.context == "s" and "listen" not in block.own:
            port = "8000" if self.files.cred.uid else "80"
            listen = Directive("listen", (port,), path)
            addresses.add_listen(self.config, self.files, block, listen)

    def _location(self, outer: Block, block: Block) -> None:
        directive = block.opener
        *given, path = directive.args
        if given and given[0] not in _MODIFIERS:
            raise directive.error(f'invalid location modifier "{given[0]}"')
        attached = next((m for m in ("=", "~*", "~") if path.startswith(m) and not given), "")
        block.modifier, block.path = given[0] if given else attached, path.removeprefix(attached)
        if not block.modifier and path.startswith("@"):
            block.modifier = "@"
        if block.modifier.startswith("~"):
            block.pattern = self.pattern(directive, block.path, block.modifier == "~*")
        if outer.context == "l":
            arguments.check_nesting(outer, block)
        outer.locations.append(block)

    def _close_table(self, block: Block, table: Map) -> None:
        if sum(share for share, _ in table.shares) > 10000:
            raise block.opener.error("percent total is greater than 100%")
        consistency.check_hash(self.budget, block, "map", [*table.exact], self.warn)
        # The first map settles these sizes, so that a later line is a duplicate.
        for name, usual in (("map_hash_bucket_size", "64"), ("map_hash_max_size", "2048")):
            if table.kind == "map" and block.parent:
                block.parent.own.setdefault(name, [Directive(name, (usual,), block.opener.place)])

    def _note(self, block: Block, directive: Directive) -> None:
        """What a simple directive adds beyond its own block's settings."""
        name, args, config = directive.name, directive.args, self.config
        if name in ("return", "rewrite", "set", "break"):
            pattern = self.pattern(directive, args[0]) if name == "rewrite" else None
            block.script.append(Block(name, directive, pattern=pattern))
            if name == "set":
                self._define(directive, args[0])
        elif name == "listen":
            addresses.add_listen(config, self.files, block, directive)
        elif name == "server":
            config.upstreams[block.path] += addresses.parse_peers(self.files, directive)
        elif name in addresses.PASSES:
            self.passes.append(directive)
        elif name in ("access_log", "error_log"):
            self._log(directive)
        elif name == "log_format":
            if args[0] in config.log_formats:
                raise directive.error(f'duplicate "log_format" name "{args[0]}"')
            escape = args[1][7:] if args[1].startswith("escape=") else ""
            if escape not in ("", "default", "json", "none"):
                raise directive.error(f'unknown log format escaping "{escape}"')
            config.log_formats[args[0]] = ("".join(args[1 + bool(escape) :]), escape or "default")
        elif name == "user":
            self._user(directive)
        elif name == "worker_processes":
            config.workers = PROCESSORS if args[0] == "auto" else int(args[0])
            if not 0 < config.workers <= MAX_WORKERS:
                raise UnmodelledError(f"worker_processes outside 1 to {MAX_WORKERS}")
        elif name == "worker_connections":
            config.connections = int(args[0])
        elif name == "load_module":
            self._module(directive)
        else:
            self._prepare(block, directive)

    def _prepare(self, block: Block, directive: Directive) -> None:
        """The variables, addresses, directories and patterns that its arguments name."""
        name, args, config = directive.name, directive.args, self.config
        if name == "auth_request_set":
            self._define(directive, args[0])
        elif name in ("allow", "deny", "set_real_ip_from"):
            self._network(block, directive)
        elif name.endswith("ssl_password_file"):
            try:
                self.files.read(path := config.beside(args[0]), 0, 1)
            except OSError as error:
                raise directive.error(f'open() "{path}" failed {reason(error)}') from None
        elif name == "resolver":
            self._resolver(directive)
        elif name.endswith("_temp_path"):
            config.directories.setdefault(from_prefix(args[0].removesuffix("/")), directive.place)
        elif name == "fastcgi_split_path_info":
            if self.pattern(directive, args[0]).regex.groups != 2:
                raise directive.error(f'pattern "{args[0]}" must have 2 captures')
        elif name == "gzip_disable":
            for word in args:
                config.patterns[f"~*{word}"] = self.pattern(directive, word, True)
        elif name in (
            "proxy_redirect",
            "proxy_cookie_path",
            "proxy_cookie_domain",
            "valid_referers",
        ):
            self._patterns(directive)

    def _patterns(self, directive: Directive) -> None:
        for word in directive.args if directive.name == "valid_referers" else directive.args[:1]:
            if word.startswith("~"):
                folds = word[1:2] == "*" or directive.name in (
                    "valid_referers",
                    "proxy_cookie_domain",
                )
                source = word[1:].removeprefix("*")
                self.config.patterns[word] = self.pattern(directive, source, folds)

    def _network(self, block: Block, directive: Directive) -> None:
        text, trusts = directive.args[0], directive.name == "set_real_ip_from"
        if text == "unix:" or (text == "all" and not trusts):
            return
        if addresses.parse_network(text, directive, self.warn) is not None:
            return
        if not trusts:
            raise directive.invalid(text)
        if not (found := resolve_to_dial(self.files, text)):
            raise directive.error(f'host not found in set_real_ip_from "{text}"')
        block.own[directive.name][-1] = directive._replace(args=tuple(found))

    def _resolver(self, directive: Directive) -> None:
        for word in directive.args:
            name, _, value = word.partition("=")
            if name in ("valid", "ipv6"):
                if (
                    value not in ("on", "off")
                    if name == "ipv6"
                    else directives.parse_time(value) is None
                ):
                    raise directive.error(f"invalid parameter: {word}")
            elif not resolve_to_dial(self.files, split_endpoint(word)[0]):
                raise directive.error(f'host not found in resolver "{word}"')

    def _log(self, directive: Directive) -> None:
        target, *rest = directive.args
        if directive.name == "access_log":
            if target == "off":
                return None
            if rest and rest[0] not in self.config.log_formats:
                raise directive.error(f'unknown log format "{rest[0]}"')
        if target.startswith("syslog:"):
            return logs.check_syslog(self.files, directive)
        if target.startswith("memory:"):
            raise UnmodelledError(f"logging to {target}")
        if "$" in target and directive.name == "access_log":
            return None
        if target not in STREAMS and from_prefix(target) not in self.config.log_paths:
            self.config.log_paths.append(from_prefix(target))
        return None

    def _user(self, directive: Directive) -> None:
        if self.files.cred.uid:
            self.warn(
                'the "user" directive makes sense only if the master process runs with '
                f"super-user privileges, ignored in {directive.place}"
            )
            return
        accounts, user, group = read_accounts(self.files), directive.args[0], directive.args[-1]
        if user not in accounts.user_by_name:
            raise directive.error(f'getpwnam("{user}") failed')
        if group not in accounts.group_by_name:
            raise directive.error(f'getgrnam("{group}") failed')
        self.config.user = (user, accounts.group_by_name[group].gid)

    def _module(self, directive: Directive) -> None:
        path = from_prefix(directive.args[0])
        if self.files.find(path):
            raise UnmodelledError("loading a module")
        raise directive.error(
            f'dlopen() "{path}" failed ({path}: cannot open shared object file: '
            "No such file or directory)"
        )
