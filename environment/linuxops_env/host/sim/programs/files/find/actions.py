"""find's actions. Each builder takes its arguments from the command line and gives a `Test`."""

from collections.abc import Callable
from typing import Final

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.streams import STREAM_PATHS
from linuxops_env.host.sim.programs.files.find.printing import Render, compile_format, long_format
from linuxops_env.host.sim.programs.files.find.progress import Batch
from linuxops_env.host.sim.programs.files.find.search import Quit, Search, Suspended, Test
from linuxops_env.host.sim.programs.files.messages import confirm, curly, parent_name
from linuxops_env.host.sim.programs.files.walk import Node
from linuxops_env.host.sim.programs.files.xargs import MAX_COMMAND_BYTES


def _sink(search: Search, path: str) -> Callable[[str], None]:
    """The file is emptied at once, and filled at the end, as buffering has it on a real host."""
    process = search.process
    if path in STREAM_PATHS:
        return lambda text: process.write(text, STREAM_PATHS[path])
    if path not in search.sinks:
        if path not in search.progress.unwritten:
            with process.reporting(curly(path)):
                process.files.write(path, b"")
        held = search.progress.unwritten.setdefault(path, [])

        def hold(text: str) -> None:
            process.machine.budget.spend(1 + (len(text) >> 4))
            held.append(text)

        def flush() -> None:
            with process.reporting(curly(path)):
                process.files.append(path, "".join(held))

        search.sinks[path] = hold
        search.at_end.append(flush)
    return search.sinks[path]


def _print(search: Search, word: str) -> Test:
    to_file = word.startswith("-f")
    write = _sink(search, search.argument(word)) if to_file else search.process.write
    end = "\0" if word.endswith("0") else "\n"
    render: Render | None = None
    if word.endswith("printf"):
        render = compile_format(search, search.argument(word))
    elif word.endswith("ls"):
        render = long_format(search)

    def act(node: Node) -> bool:
        write(render(node) if render else node.path + end)
        return True

    return act


def _delete(search: Search, word: str) -> Test:
    files, search.depth_first = search.process.files, True

    def act(node: Node) -> bool:
        if node.path == ".":
            return True
        try:
            (files.rmdir if files.lstat(node.path).is_dir else files.unlink)(node.path)
        except OSError as error:
            if not (search.ignore_races and isinstance(error, FileNotFoundError)):
                search.add(f"cannot delete {curly(node.path)}", error)
                return False
        return True

    return act


def _prune(search: Search, word: str) -> Test:
    def act(node: Node) -> bool:
        node.pruned = not search.depth_first
        return True

    return act


def _quit(search: Search, word: str) -> Test:
    def act(node: Node) -> bool:
        raise Quit

    return act


class _Command:
    """-exec, -execdir, -ok and -okdir."""

    def __init__(self, search: Search, word: str) -> None:
        self.search, self.asks, self.local = search, word.startswith("-ok"), word.endswith("dir")
        self.argv: list[str] = []
        self.batch = search.progress.batches.setdefault(len(search.pending), Batch())
        search.runs_commands = True
        while (arg := search.argument(word)) != ";":
            if arg == "+" and not self.asks and self.argv and "{}" in self.argv[-1]:
                break
            self.argv.append(arg)
        if not self.argv:
            search.invalid(word, arg)
        self.gathers = arg == "+"
        if self.gathers:
            self._check_placeholder(word)
            search.at_end.insert(0, self.flush)
        if self.local:
            self._check_search_path(word)

    def _check_placeholder(self, word: str) -> None:
        process, last = self.search.process, self.argv.pop()
        if any("{}" in arg for arg in self.argv):
            process.die(f"Only one instance of {{}} is supported with {word} ... +")
        if last != "{}":
            process.die(
                f"In ‘{word} ... {{}} +’ the ‘{{}}’ must appear by itself, "
                f"but you specified {curly(last)}"
            )

    def _check_search_path(self, word: str) -> None:
        process = self.search.process
        for entry in process.env.get("PATH", "/").split(":"):
            if entry in ("", "."):
                process.die(
                    "The current directory is included in the PATH environment variable, which is "
                    f"insecure in combination with the {word} action of find.  Please remove the "
                    'current directory from your $PATH (that is, remove ".", doubled colons, or '
                    "leading or trailing colons)"
                )
            if not entry.startswith("/"):
                process.die(
                    f"The relative path {curly(entry)} is included in the PATH environment "
                    f"variable, which is insecure in combination with the {word} action of find.  "
                    "Please remove that entry from $PATH"
                )

    def __call__(self, node: Node) -> bool:
        name, directory, process = node.path, None, self.search.process
        if self.local:
            directory = parent_name(node.path)
            name = "/" if node.name == "/" else f"./{node.name}{'/' * node.path.endswith('/')}"
        if not self.gathers:
            must_ask = self.asks and self.search.progress.child is None
            if must_ask and not confirm(process, f"< {self.argv[0]} ... {node.path} > ? "):
                return False
            process.machine.budget.spend_bytes(sum(a.count("{}") for a in self.argv) * len(name))
            return self._run([arg.replace("{}", name) for arg in self.argv], directory)
        size, batch = len(encode(name)) + 1, self.batch
        if directory != batch.directory or batch.size + size > MAX_COMMAND_BYTES:
            self.flush()
        batch.names.append(name)
        batch.directory, batch.size = directory, batch.size + size
        return True

    def flush(self) -> None:
        batch = self.batch
        if batch.names and not self._run([*self.argv, *batch.names], batch.directory):
            self.search.status = 1
        batch.names, batch.size = [], sum(len(encode(arg)) + 1 for arg in self.argv)

    def _run(self, argv: list[str], directory: str | None) -> bool:
        process, progress = self.search.process, self.search.progress
        if progress.child is None:
            try:
                cwd = directory and process.files.realpath(directory)
                no_input = self.asks and process.table.descriptions.pipe_of(b"", process.cred.uid)
                progress.child = process.spawn(argv, cwd=cwd, fds={0: no_input} if no_input else {})
            except OSError as error:
                process.warn(f"{curly(argv[0])}: {error.strerror}")
                return False
        how = process.give_way_to(progress.child)
        if how is None:
            raise Suspended
        progress.child = None
        return how.shell_status == 0


# Any of these in an expression turns the default -print off.
ACTIONS: Final[dict[str, Callable[[Search, str], Test]]] = {
    **dict.fromkeys(("-print", "-print0", "-printf", "-ls"), _print),
    **dict.fromkeys(("-fprint", "-fprint0", "-fprintf", "-fls"), _print),
    **dict.fromkeys(("-exec", "-execdir", "-ok", "-okdir"), _Command),
    "-delete": _delete,
}
STEERING: Final[dict[str, Callable[[Search, str], Test]]] = {"-prune": _prune, "-quit": _quit}
