"""Bash itself. Each expected text is what real Debian 12 printed."""

import pytest

SCRIPTS = {
    "a redirect opens its target before the command runs": (
        "printf 'b\\na\\n' > f; sort f > f; wc -c < f; ls > list; cat list", "0\nf\nlist\n"),
    "a command whose redirect fails does not run": (
        "touch made > /nope/x; echo $?; ls", "1\n"),
    "PIPESTATUS survives a redirect": ("false | cat > h; echo ${PIPESTATUS[@]}", "1 0\n"),
    "merged streams keep their order": (
        "touch a c; stat -c %n a b c 2>&1",
        "a\nstat: cannot statx 'b': No such file or directory\nc\n"),
    "bytes pass between our programs": (
        "mkdir d; seq 20000 > d/n; tar cz d | gzip -d | tar xO | tail -1", "20000\n"),
    "bytes pass through child shells": (
        "printf '\\377\\000a' | sh -c cat | sudo cat | od -An -tx1", " ff 00 61\n"),
    "a script gets its name and arguments": (
        ("printf '#!/bin/bash\\necho $0 $1 ${BASH_SOURCE[0]}\\n' > s; "
         "chmod +x s; ./s 1"), "./s 1 ./s\n"),
    "a script in PATH runs under its own interpreter": (
        "printf '#!/usr/bin/python3\\nprint(6 * 7)\\n' > /usr/local/bin/x; "
        "chmod +x /usr/local/bin/x; x",
        "42\n"),
    "a deleted program is gone": ("rm /usr/bin/id; id 2>/dev/null; echo $?", "127\n"),
    "a copied program works": ("cp /usr/bin/whoami me; ./me", "root\n"),
    "utilities that Debian lacks are not found": (
        ("for c in rg yq json; do command -v $c || $c 2>/dev/null; "
         "echo $?; done"), "127\n127\n127\n"),
    "command -v and type tell programs from builtins": (
        "f() { :; }; command -v grep cd f; type -t if f cd ls; type ls",
        "/usr/bin/grep\ncd\nf\nkeyword\nfunction\nbuiltin\nfile\nls is /usr/bin/ls\n"),
    "a program named by a variable passes bytes, in a script with functions": (
        'f() { echo $1; }; F=f Z=/usr/bin/gzip B=/usr/bin; seq 3 > n; "$Z" -c n > n.gz; '
        '$F $("$B/gzip" -dc n.gz | wc -l)', "3\n"),
    "a function takes the place of a program": ("gzip() { echo mine; }; gzip", "mine\n"),
    "exported functions reach child shells": (
        "f() { echo got $1; }; export -f f; echo a | xargs -I{} bash -c 'f {}'", "got a\n"),
    "only exported variables reach child shells": ("export A=1; B=2; bash -c 'echo $A-$B'", "1-\n"),
    "test -v sees shell variables": ("x=1; [ -v x ] && ! test -v y && echo yes", "yes\n"),
    "a subshell's umask is its own": (
        "umask 027; (umask 077; : > a); x=$(umask 0; : > b); : > c; stat -c %a a b c",
        "600\n666\n640\n"),
    "the shell's clock is the host's": (
        "SECONDS=10; sleep 3; echo $SECONDS; n=$(date +%s); echo $((EPOCHSECONDS - n)); "
        "[ $(printf '%(%F)T') = $(date +%F) ] && awk -v n=$n 'BEGIN { print systime() - n < 2 }'; "
        'jq -n "now - $n < 2"',
        "13\n0\n1\ntrue\n"),
    "wait gives a job's status after its time": (
        "(sleep 2; echo late; exit 3) & echo early; s=$SECONDS; wait $!; echo $? $((SECONDS - s))",
        "early\nlate\n3 2\n"),
    "a job is a process": (
        "sleep 50 & ps -o args= -p $!; jobs; kill %1; wait $!; echo $?",
        "sleep 50\n[1]+  Running                 sleep 50 &\n143\n"),
    "a job has a copy of the shell's state": (
        "x=5; f() { echo $x $1; x=6; }; f a & wait; echo $x", "5 a\n5\n"),
    "a job writes as it goes": (
        "for i in 1 2 3; do echo $i; sleep 1; done > log & sleep 1.5; cat log", "1\n2\n"),
    "nohup keeps a job through a hangup": (
        ("nohup sleep 9 >/dev/null 2>&1 & sleep 1; kill -HUP $!; sleep 1; "
         "ps -o args= -p $!"), "sleep 9\n"),
    "timeout ends a waiting script": (
        "timeout 2 bash -c 'echo a; sleep 9; echo b'; echo $?", "a\n124\n"),
}  # fmt: skip


@pytest.mark.parametrize("name", SCRIPTS)
def test_behaves_as_real_bash(sh, name):
    script, expected = SCRIPTS[name]
    assert sh(script) == expected


def test_state_lasts_between_steps_and_is_carried_by_a_fork(host):
    host.bash("cd /etc; x=1; a=(p q); f() { echo $x ${a[1]} $PWD $(umask); }; umask 077; false")
    twin = host.fork()
    assert twin.bash("echo $?; f; x=2; cd /").stdout == "1\n1 q /etc 0077\n"
    assert host.bash("f").stdout == "1 q /etc 0077\n"
    assert twin.bash("f").stdout == "2 q / 0077\n"


STEPS = [
    "x=1; echo $RANDOM", "echo $RANDOM $_ ${PIPESTATUS[@]}", "shopt -s nullglob", "echo no* $x",
    "exec 3>f", "echo a >&3; cat f", "read y <<< 5", "echo $y", "declare -i n=1", "n+=1; echo $n",
    "pushd /etc", "dirs; cd -", ": ${z:=9}", "echo $z", "set -- a b", "echo $#",
    "set -u; trap 'echo t' EXIT",
    "echo ${nope}x; hash", "alias q=ls; readonly x", "alias; x=2; echo $x",
    "getopts a o -a", "echo $OPTIND $o",
]  # fmt: skip


def test_a_shell_restored_from_its_snapshot_acts_as_a_live_one(host):
    restored = host.fork()
    for script in STEPS:
        restored = restored.fork()
        assert restored.bash(script) == host.bash(script), script


def test_nothing_passes_from_one_episode_to_the_next_user_of_an_interpreter(host):
    probe = (
        "declare -p; declare -f; alias; umask; dirs; h=history; $h; shopt; echo x >&3; cat /tmp/w/*"
    )
    expected, other = host.fork().bash(probe), host.fork()
    other.bash("export S=secret; f() { :; }; alias a=b; umask 0; shopt -s dotglob; exec 3>/tmp/w/o")
    other.bash("su nobody -s /bin/sh -c 'S=secret; exec 3>/tmp/x'")
    other.close()
    assert host.bash(probe) == expected


def test_the_real_machine_is_out_of_reach(host, tmp_path, monkeypatch):
    (tmp_path / "real").write_text("secret")
    monkeypatch.setenv("REAL_SECRET", "secret")
    done = host.bash(
        f"cat {tmp_path}/real /../..{tmp_path}/real; env; cat /proc/self/environ; "
        "echo $REAL_SECRET;"
        f"echo x > {tmp_path}/made; awk 'BEGIN {{ print ENVIRON[\"REAL_SECRET\"] }}'; jq -n env"
    )
    assert "secret" not in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["real"]


def test_long_output_is_cut_in_the_middle_and_bad_bytes_are_replaced(host):
    done = host.bash("seq 90000")
    assert done.truncated
    assert done.stdout.startswith("1\n2\n")
    assert done.stdout.endswith("89999\n90000\n")
    assert "output truncated" in done.stdout
    assert host.bash("printf 'a\\377b'")[:4] == (0, "a\ufffdb", "", False)


@pytest.mark.parametrize(
    "script",
    [
        "objdump -d /bin/ls",
        "apt-get remove -y nginx",
        "echo > /dev/udp/localhost/53",
        "ls --dired",
    ],
)
def test_what_is_not_modelled_fails_loudly(host, script):
    done = host.bash(script)
    assert done.exit_code != 0
    assert done.unsupported
    assert done.stderr


def test_a_syntax_error_is_status_two(host):
    done = host.bash("if")
    assert (done.exit_code, "syntax error" in done.stderr) == (2, True)
