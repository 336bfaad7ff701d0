"""Finding the code for an import: ours in `guest/`, or the script's own on the host."""

import posixpath
from typing import Any, Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.programs.python.guest_files import (
    GUEST_PREFIX,
    guest_sources,
    internal_modules,
)
from linuxops_env.host.sim.programs.python.script import Script, Unsupported
from linuxops_env.host.sim.programs.python.standard_library import in_standard_library
from linuxops_env.host.sim.programs.python.translation import (
    translate,
    translate_expression,
    translate_guest,
)

SOURCE_WORK_PER_CHARACTER: Final = 20
_LIBRARY_PATH: Final = (
    "/usr/lib/python311.zip", "/usr/lib/python3.11", "/usr/lib/python3.11/lib-dynload",
    "/usr/local/lib/python3.11/dist-packages", "/usr/lib/python3/dist-packages",
)  # fmt: skip


class Modules:
    def __init__(self, process: Process, script: Script) -> None:
        self._process, self._script = process, script
        # By the path at which Monty is about to look for it.
        self._importing: dict[str, str] = {}

    def first_path(self) -> list[str]:
        name, extra = self._script.filename, self._process.env.get("PYTHONPATH", "")
        home = "" if name.startswith("<") else posixpath.dirname(name)
        return [home, *filter(None, extra.split(":")), *_LIBRARY_PATH]

    def answer(self, request: Any) -> Any:
        name = request.args[0]
        self._importing = self._find(name)
        if not self._importing:
            return request.resume({"exception": ModuleNotFoundError(f"No module named {name!r}")})
        try:
            return request.resume_auto()
        finally:
            # Monty hands the script whatever a callback raises, and only Ctrl-C keeps ours from
            # taking the code.
            if self._importing:
                raise KeyboardInterrupt

    def read(self, *, args: tuple[Any, ...], **_: object) -> str:
        if str(args[0]) not in self._importing:
            raise FileNotFoundError(args[0])
        return self._importing.pop(str(args[0]))

    def _find(self, name: str) -> dict[str, str]:
        files, stem = self._process.files, name.replace(".", "/")
        if name in internal_modules():
            return {f"/{stem}.py": internal_modules()[name]}
        guest = name.removeprefix(GUEST_PREFIX).replace("__", ".")
        if name.startswith(GUEST_PREFIX) and guest in guest_sources():
            self._process.machine.budget.spend(len(guest_sources()[guest]) >> 2)
            return {f"/{stem}.py": translate_guest(guest)}
        directories = [files.absolute(each or ".") for each in self._script.path]
        for directory in directories:
            for key in (f"/{stem}/__init__.py", f"/{stem}.py"):
                if files.find(path := posixpath.normpath(directory + "/." + key)):
                    try:
                        return {key: self.translate(key, path, files.read_text(path))}
                    except OSError as error:
                        raise Unsupported(f"importing {path}: {error.strerror}") from None
        if in_standard_library(name):
            raise Unsupported(f"the module {name}")
        is_package = any(files.is_dir(f"{directory}/{stem}") for directory in directories)
        return {f"/{stem}/__init__.py": ""} if is_package else {}

    def translate(self, key: str, path: str, source: str) -> str:
        source = source.removeprefix("\ufeff")
        self._script.sources[key] = (path, source)
        code = self._translate(source, "exec")
        # On the first line, so that the others keep their numbers.
        return f"_file = {path!r}; {code}" if "__file__" in source else code

    def translate_string(self, source: str, mode: str) -> str:
        """For eval and exec. Monty raises the SyntaxError, if that is what the code deserves."""
        try:
            return self._translate(source, mode)
        except SyntaxError:
            return "("

    def _translate(self, source: str, mode: str) -> str:
        self._process.machine.budget.spend(SOURCE_WORK_PER_CHARACTER * len(source))
        try:
            return translate(source).code if mode == "exec" else translate_expression(source)
        except ValueError as error:
            raise Unsupported(str(error)) from None
        except (RecursionError, MemoryError):
            raise Unsupported("code that is nested this deeply") from None
