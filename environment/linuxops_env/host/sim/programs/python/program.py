"""The python3 command line."""

import json
import posixpath
from typing import Final

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.python.script import Script, Unsupported
from linuxops_env.host.sim.programs.python.standard_library import in_standard_library

# They concern bytecode files, site directories and warnings, none of which exist here.
_NO_EFFECT: Final = "BEsSqI"
_JSON_TOOL: Final = Options(
    "sort-keys no-ensure-ascii json-lines indent= tab no-indent compact", usage_status=2
)
_MAX_INDENT: Final = 64
_PYC_HEADER: Final = b"\xa7\r\r\n" + bytes(12)


@command("/usr/bin/python3", "/usr/bin/python3.11")
def python3(process: Process) -> int | Routine | None:
    args, unbuffered = list(process.args), bool(process.env.get("PYTHONUNBUFFERED"))
    while args and args[0].startswith("-") and args[0] != "-":
        option = args.pop(0)
        if option == "--":
            break
        if option in ("-V", "--version"):
            process.print("Python 3.11.2")
            return 0
        letters = option[1:].lstrip(_NO_EFFECT + "u")
        unbuffered |= "u" in option[: len(option) - len(letters)]
        if not letters:
            continue
        if letters[0] == "W" and (letters[1:] or "".join(args[:1])).startswith("ignore"):
            args = args if letters[1:] else args[1:]
            continue
        if letters[0] not in "cm":
            process.unsupported(f"option {option}")
        if not letters[1:] and not args:
            process.eprint(f"Argument expected for the -{letters} option")
            process.eprint("usage: python3 [option] ... [-c cmd | -m mod | file | -] [arg] ...")
            process.eprint("Try `python -h' for more information.")
            return 2
        value = letters[1:] or args.pop(0)
        if letters[0] == "m":
            return _run_module(process, value, args, unbuffered)
        return Script(value, "<string>", ["-c", *args], unbuffered)
    if not args or args[0] == "-":
        return Script(decode(process.read_stdin()), "<stdin>", args or [""], unbuffered)
    return _run_file(process, args, unbuffered)


def _run_file(process: Process, argv: list[str], unbuffered: bool) -> Script:
    path = posixpath.join(process.cwd, argv[0])
    if process.files.is_dir(path):
        process.unsupported("running a directory")
    try:
        source = decode(process.read_operand(path))
    except OSError as error:
        process.die(f"can't open file {path!r}: [Errno {error.errno}] {error.strerror}", 2)
    return Script(source, path, argv, unbuffered)


def _run_module(
    process: Process, name: str, args: list[str], unbuffered: bool
) -> int | Routine | None:
    if name == "json.tool":
        return _json_tool(process, args)
    if name == "py_compile":
        return _check_syntax(process, args)
    if name == "http.server":
        from linuxops_env.host.sim.programs.python.http_server import serve

        return serve(process, args, unbuffered)
    path = f"{name.replace('.', '/')}.py"
    if process.files.find(path):
        return _run_file(process, [posixpath.join(process.cwd, path), *args], unbuffered)
    if in_standard_library(name) or process.files.is_dir(name):
        process.unsupported(f"-m {name}")
    process.eprint(f"/usr/bin/python3: No module named {name}")
    return 1


def _check_syntax(process: Process, paths: list[str]) -> int:
    """py_compile. What it leaves in __pycache__ has only a header, since nothing reads it."""
    from linuxops_env.host.sim.programs.python import failures, modules, translation

    for path in paths:
        folder, name = posixpath.split(path)
        cache = posixpath.join(folder, "__pycache__")
        try:
            source = process.files.read_text(path)
            process.machine.budget.spend(modules.SOURCE_WORK_PER_CHARACTER * len(source) // 4)
            translation.parse(source)
            process.files.makedirs(cache)
            process.files.write(f"{cache}/{name.rpartition('.')[0]}.cpython-311.pyc", _PYC_HEADER)
        except SyntaxError as error:
            process.write(failures.syntax_report(error, path), 2)
            return 1
        except OSError as error:
            process.write(f"[Errno {error.errno}] {error.strerror}: {error.filename!r}", 2)
            return 1
        except (Unsupported, ValueError, RecursionError, MemoryError):
            process.unsupported(f"compiling {path}")
    return 0


def _json_tool(process: Process, args: list[str]) -> int:
    options = _JSON_TOOL.parse(process, args)
    width = options.get("indent") or "4"
    if not (width.isdecimal() and len(width) < 3 and int(width) <= _MAX_INDENT):
        process.unsupported(f"json.tool --indent {width}")
    layout = options.last_of("tab", "no-indent", "compact")
    encoder = json.JSONEncoder(
        sort_keys="sort-keys" in options,
        ensure_ascii="no-ensure-ascii" not in options,
        indent="\t" if layout == "tab" else None if layout else int(width),
        separators=(",", ":") if layout == "compact" else None,
    )
    source = options.operands[0] if options.operands else "-"
    try:
        text = decode(process.read_operand(source))
    except OSError as error:
        reason = f"[Errno {error.errno}] {error.strerror}: {source!r}"
        process.eprint("usage: python -m json.tool [-h] [options] [infile] [outfile]")
        process.eprint(
            f"python -m json.tool: error: argument infile: can't open {source!r}: {reason}"
        )
        return 2
    process.machine.budget.spend(len(text) >> 3)
    pieces, status = [], 0
    try:
        for document in text.splitlines() if "json-lines" in options else [text]:
            for piece in encoder.iterencode(json.loads(document)):
                process.machine.budget.spend(1 + (len(piece) >> 4))
                pieces.append(piece)
            pieces.append("\n")
    except (ValueError, RecursionError) as error:
        process.eprint(str(error))
        status = 1
    target = options.operands[1] if len(options.operands) > 1 else "/dev/stdout"
    process.write_operand(target, "".join(pieces).encode(errors="replace"))
    return status
