# ruff: noqa: E501
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from linuxops_env.host.sim.host import SimHost
from linuxops_env.host.sim.kernel.budget import OUT_OF_WORK, Budget
from linuxops_env.host.sim.programs.python import workers
from linuxops_env.host.sim.programs.python.sandbox import counted_size
from linuxops_env.host.sim.programs.python.script import Script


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
        "import socket; socket.socket(type=socket.SOCK_DGRAM).bind(('', 53))",
        "try: import sqlite3\nexcept ImportError: pass",
        "import os\ntry: os.fork()\nexcept Exception: pass",
        "class A:\n def __getattr__(self, name): return 1",
        "10**10**10",
        "run = exec",
        "_fuel[0] = 10**18",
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


def test_64_threads_give_the_serial_result_and_snapshots_of_one_price():
    code = (
        "import datetime, os, random, time\n"
        "time.sleep(1)\n"
        "sum(range(10**5))\n"
        "print(datetime.datetime.now(), time.perf_counter(), time.process_time(), os.urandom(8),"
        " random.random(), random.Random().random(), hash('a'), id([]), {'a', 'b', 'c'}, flush=True)"
        "\ntime.sleep(1000)"
    )

    def run(_):
        host = SimHost.open()
        try:
            printed = host.bash(f"{python(code)} & sleep 2").stdout
            routines = host.machine.processes.routines.values()
            return printed, *(counted_size(r.snapshot) for r in routines if isinstance(r, Script))
        finally:
            host.close()

    serial = run(0)
    with ThreadPoolExecutor(64) as threads:
        assert set(threads.map(run, range(64))) == {serial}
    workers.stop()
    printed, _size = serial
    assert printed.startswith("2025-06-10")


COUNTER = python("import time\nn = 0\nwhile True: n += 1; print(n, flush=True); time.sleep(100)")


def test_a_sleeping_script_holds_no_worker_and_a_fork_copies_it(host, sh):
    sh(f"{COUNTER} > n &")
    assert workers._own.sessions == []
    workers.stop()
    fork = host.fork()
    assert fork.bash("sleep 250; cat n; pkill python3").stdout == "1\n2\n3\n"
    fork.close()
    assert sh("sleep 150; cat n; pgrep -c python3") == "1\n2\n1\n"


def test_a_fork_copies_a_script_that_has_read_half_its_input(host, sh):
    reader = python("import sys; print(repr(sys.stdin.read()))")
    sh(f"{{ echo a; until [ -e f ]; do sleep 1; done; cat f; }} | {reader} > out &")
    fork = host.fork()
    assert fork.bash("echo b > f; sleep 2; cat out").stdout == "'a\\nb\\n'\n"
    fork.close()
    assert sh("echo c > f; sleep 2; cat out") == "'a\\nc\\n'\n"


def test_a_daemon_that_wakes_every_second_lasts_through_a_long_sleep(sh):
    daemon = python("import time\nfor n in range(1000): time.sleep(1)\nprint(n)")
    assert sh(f"{daemon} & sleep 1001") == "999\n"


def test_files_that_a_script_drops_do_not_use_up_its_descriptors(sh):
    code = "for n in range(150): f = open('f', 'a'); f.write('x'); open('f').read()\nprint(n)"
    assert sh(f"ulimit -n 100; {python(code)}; wc -c < f") == "149\n150\n"


@pytest.mark.parametrize(
    "code",
    [
        "while True:\n try:\n  while True: pass\n except BaseException: pass",
        "try: 'a' * 10**10\nexcept MemoryError: pass",
        "while True: print('x' * 100000)",
        "while True: pow(3, 10**4000, 10**4000 + 1)",
        r"import re; re.search(r'(a*)*\1c', 'a' * 10**5)",
        "import re; re.findall('.*[^A-Z]|[A-Z]', 'A' * 10**6)",
        "sum(range(10**12))",
        "import itertools; -1 in itertools.count()",
        "a, b = [1], [1]\nfor _ in range(60): a, b = [a, a], [b, b]\na == b",
        "x = list(range(10**4))\nwhile True: sorted(x)",
        "s = 'a' * 10**6\nwhile True: s.upper()",
        "f = lambda n: n and f(n - 1) + f(n - 1)\nf(99)",
        "exec('while True: pass')",
        "class A:\n def __str__(self):\n  while True: pass\nprint(A())",
    ],
)
def test_a_runaway_ends_on_the_budget(host, sh, code, monkeypatch):
    monkeypatch.setattr(Budget, "step_work", 120_000)
    monkeypatch.setattr(workers, "PROCESSOR_SECONDS", 1e6)
    done = host.bash(f"touch kept; {python(code)} > /dev/null")
    assert done.exit_code == 137
    assert OUT_OF_WORK in done.stderr
    assert sh("ls") == "kept\n"


HOST_PROCESS = """
import os, signal, sys, threading, psutil
from linuxops_env.host.sim.host import SimHost
from linuxops_env.host.sim.programs.python import workers

signal.alarm(60)
# A run in the background inherits it as ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
host = SimHost.open()

def works():
    assert host.bash("python3 -c 'import time; time.sleep(1); print(7)'").stdout == "7\\n"
    with workers.session() as session:
        assert psutil.Process(session.worker_pid).ppid() == os.getpid()

works()
if child := os.fork():
    works()
    assert os.waitpid(child, 0)[1] == 0
else:
    signal.alarm(60)
    works()
    if grandchild := os.fork():
        assert os.waitpid(grandchild, 0)[1] == 0
    works()
    sys.exit()
works()

for interrupt in (os.kill, os.killpg):
    threading.Timer(0.05, interrupt, (os.getpid(), signal.SIGINT)).start()
    try:
        while True:
            host.fork().bash("python3 -c 'while True: pass'")
    except KeyboardInterrupt:
        workers.stop()
        assert not psutil.wait_procs(psutil.Process().children(), timeout=20)[1]
    works()
print("done")
"""


def test_it_survives_a_fork_of_our_process_and_lets_ctrl_c_through():
    command = [sys.executable, "-c", HOST_PROCESS]
    done = subprocess.run(command, capture_output=True, text=True, start_new_session=True)
    assert (done.stdout, done.stderr) == ("done\n", "")
