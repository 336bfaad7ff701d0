# ruff: noqa: E501
import os
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

from linuxops_env.host.sim.host import SimHost


def python(code):
    return f"python3 -c {shlex.quote(code)}"


TREE = "mkdir -p d/e; echo aa > d/a.txt; echo b > d/e/b.txt; touch d/.h; "
GENERATOR = """
def numbers(path):
    with open(path) as file:
        for line in file:
            try:
                yield int(line)
            except ValueError:
                continue
    while True:
        yield 0
found = numbers('f')
print(next(found), next(found), next(found), next(n for n in numbers('f') if n > 1))
"""
OWN_ERROR = """
class Bad(ValueError):
    def __init__(self, row):
        super().__init__(f'bad {row}')
        self.row = row
try:
    raise Bad(3)
except ValueError as error:
    print(error, error.row, repr(error))
"""
ARGUMENTS = """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument('files', nargs='+')
parser.add_argument('-n', '--number', type=int, default=3)
print(parser.parse_args())
"""

AS_ON_DEBIAN = [
    ("python3 --version", "Python 3.11.2\n"),
    ("echo 'import sys; print(sys.argv)' | python3 - a b", "['-', 'a', 'b']\n"),
    ("echo 'print(__file__)' > s.py; python3 s.py", "/tmp/w/s.py\n"),
    ("echo X=1 > own.py; " + python("import own; print(own.X)"), "1\n"),
    (
        "printf 'a\\nb\\nc' | "
        + python("import sys; print(input(), sys.stdin.readline(), list(sys.stdin))"),
        "a b\n ['c']\n",
    ),
    (
        "echo '{\"a\": 1}' | " + python("import sys, json; print(json.load(sys.stdin))"),
        "{'a': 1}\n",
    ),
    (
        "echo '1,\"a,b\"' | " + python("import sys, csv; print(list(csv.reader(sys.stdin)))"),
        "[['1', 'a,b']]\n",
    ),
    (python("import sys; sys.exit(3)") + "; echo $?", "3\n"),
    (python("import sys; print(1); print(2, file=sys.stderr)") + " > f 2>&1; cat f", "2\n1\n"),
    (python("open('f', 'w').write('x'); print(open('f').read())"), "x\n"),
    ("echo abc > f; " + python("f = open('f', 'r+'); f.write('x'); f.truncate()") + "; cat f", "x"),
    ("X=1 " + python("import os; os.environ['Y'] = '2'; os.system('echo $X$Y')"), "12\n"),
    (
        TREE + python("import os; print(sorted((r, d, sorted(f)) for r, d, f in os.walk('d')))"),
        "[('d', ['e'], ['.h', 'a.txt']), ('d/e', [], ['b.txt'])]\n",
    ),
    (
        TREE
        + python(
            "import glob, os; print(sorted(glob.glob('**/*.txt', recursive=True), key=os.path.getsize))"
        ),
        "['d/e/b.txt', 'd/a.txt']\n",
    ),
    (
        TREE
        + python(
            "from pathlib import Path; print([p.parent.name for p in sorted(Path('d').rglob('*.txt'))])"
        ),
        "['d', 'e']\n",
    ),
    (
        TREE
        + python("import shutil; shutil.copytree('d', 'c'); shutil.rmtree('d')")
        + "; cat c/e/b.txt; ls",
        "b\nc\n",
    ),
    (
        python(
            "import gzip; f = gzip.open('z', 'wt'); f.write('a'); f.close(); print(gzip.open('z').read())"
        ),
        "b'a'\n",
    ),
    (
        python(
            "import io, csv; s = io.StringIO(); csv.writer(s).writerow([1, 'a,b']); print(repr(s.getvalue()))"
        ),
        "'1,\"a,b\"\\r\\n'\n",
    ),
    (
        python(
            "import subprocess as s; r = s.run('cat; exit 3', shell=True, input='a', capture_output=True, text=True); print(r.returncode, r.stdout)"
        ),
        "3 a\n",
    ),
    (
        python(
            r"import re; print(re.match(r'\w+$', 'a\n')[0], re.sub('a', lambda m: m[0] * 2, 'ab'), re.sub('x*', '-', 'axb'))"
        ),
        "a aab -a--b-\n",
    ),
    (
        python(
            "d = {'a': 1, 'b': 2}; print(max(d, key=d.get), *map(str.upper, d)); del d['a']; print(d)"
        ),
        "b A B\n{'b': 2}\n",
    ),
    (
        python("try: open('f')\nexcept IOError as e: print(type(e).__name__, e.errno, e)"),
        "FileNotFoundError 2 [Errno 2] No such file or directory: 'f'\n",
    ),
    ("printf '1\\nx\\n2\\n' > f; " + python(GENERATOR), "1 2 0 2\n"),
    (python(OWN_ERROR), "bad 3 3 Bad('bad 3')\n"),
    (python(ARGUMENTS) + " a b -n 4", "Namespace(files=['a', 'b'], number=4)\n"),
    (
        'echo \'{"b":1,"a":[]}\' | python3 -m json.tool --sort-keys',
        '{\n    "a": [],\n    "b": 1\n}\n',
    ),
]


@pytest.mark.parametrize(("script", "printed"), AS_ON_DEBIAN)
def test_prints_what_debian_prints(sh, script, printed):
    assert sh(script) == printed


@pytest.mark.parametrize(
    ("code", "ending"),
    [
        ("import yaml", "ModuleNotFoundError: No module named 'yaml'"),
        ("{}['k']", "KeyError: 'k'"),
        ("None.x", "AttributeError: 'NoneType' object has no attribute 'x'"),
        ("print(1", "SyntaxError: '(' was never closed"),
        ("input()", "EOFError: EOF when reading a line"),
        ("def f(): f()\nf()", "RecursionError: maximum recursion depth exceeded"),
    ],
)
def test_a_scripts_own_mistake_is_an_ordinary_error(host, code, ending):
    done = host.bash(python(code))
    assert (done.exit_code, done.stderr.splitlines()[-1], done.unsupported) == (1, ending, ())


def test_a_traceback_names_the_scripts_own_lines(host):
    done = host.bash("printf 'import os\\n\\ndef f():\\n  os.rmdir(\"x\")\\nf()\\n' > s; python3 s")
    assert done.stderr == (
        "Traceback (most recent call last):\n"
        '  File "/tmp/w/s", line 5, in <module>\n    f()\n'
        '  File "/tmp/w/s", line 4, in f\n    os.rmdir("x")\n'
        "FileNotFoundError: [Errno 2] No such file or directory: 'x'\n"
    )


@pytest.mark.parametrize(
    "code",
    [
        "import socket",
        "import urllib.request",
        "try: import sqlite3\nexcept ImportError: pass",
        "import os\ntry: os.fork()\nexcept Exception: pass",
        "class A:\n def __bool__(self): return False",
        "exec('import os; os.listdir(\"/\")')",
    ],
)
def test_a_gap_is_flagged_even_when_the_script_catches_it(host, code):
    done = host.bash(python(code))
    assert done.exit_code == 2
    assert done.unsupported


def test_permissions_bind_the_script(host):
    done = host.bash("runuser -u nobody -- " + python("open('/etc/shadow')"))
    assert done.stderr.endswith("PermissionError: [Errno 13] Permission denied: '/etc/shadow'\n")


def test_real_files_and_environment_are_out_of_reach(sh, tmp_path, monkeypatch):
    monkeypatch.setenv("REAL_ONLY", "1")
    code = f"import os; print(os.path.exists({str(tmp_path)!r}), os.getenv('REAL_ONLY'))"
    assert sh(python(code)) == "False None\n"
    sh(python(f"import os; os.makedirs({str(tmp_path)!r}); open({str(tmp_path / 'f')!r}, 'w')"))
    assert os.listdir(tmp_path) == []


def test_time_is_the_hosts(sh):
    code = "import os, time; time.sleep(3600); print(round(time.time() - os.path.getmtime('f')))"
    assert sh("echo > f; " + python(code)) == "3600\n"


def test_every_thread_replays_the_same_clock_and_randomness():
    code = (
        "import datetime, os, random, time\n"
        "print(datetime.datetime.now(), time.perf_counter(), time.process_time(), os.urandom(8),"
        " random.random(), random.Random().random(), hash('a'), id([]), {'a', 'b', 'c'})"
    )

    def run(_):
        host = SimHost.open()
        try:
            return host.bash(python(code)).stdout
        finally:
            host.close()

    with ThreadPoolExecutor(4) as threads:
        (printed,) = set(threads.map(run, range(8)))
    assert printed.startswith("2025-06-10")


@pytest.mark.parametrize(
    "code",
    [
        "while True:\n try:\n  while True: pass\n except BaseException: pass",
        "try: 'a' * 10**10\nexcept MemoryError: pass",
        "while True: print('x' * 100000)",
    ],
)
def test_a_runaway_ends_on_a_counted_limit(host, small_budget, sh, code):
    done = host.bash("touch kept; " + python(code))
    assert done.exit_code == 137
    assert sh("ls") == "kept\n"
