"""Our parser against `bash -n` and `dash -n`, on the scripts that Debian ships."""

import pytest

from linuxops_env.host.formats.bash.parser import Parser
from linuxops_env.host.formats.bash.scanner import Dialect
from linuxops_env.host.formats.bash.syntax import ParseError

# Each script, and each cut off at two thirds of its lines, which leaves about half of them invalid.
JUDGE = r"""
mkdir /tmp/scripts; cd /tmp/scripts; n=0
{ grep -rIlE '^#! ?(/usr)?/bin/(env )?(ba|da)?sh' \
    /etc /usr/{bin,sbin,lib,libexec} /var/lib/dpkg/info
  find /usr/share/bash-completion /etc/profile /etc/bash.bashrc /usr/lib/git-core/mergetools -type f
} | while read -r path; do
    n=$((n + 1)); cp "$path" $n; head -n $(($(wc -l < $n) * 2 / 3)) $n > $n.cut
    for file in $n $n.cut; do echo $file $($1 -n $file 2>&1 | grep -vc warning); done
done
"""


def parses(text, dialect):
    at, line = 0, 1
    try:
        while not (parsed := Parser(text, at, line, dialect).next_line()).is_last:
            at, line = parsed.at, parsed.line
    except ParseError:
        return False
    return True


@pytest.mark.parametrize(
    ("shell", "dialect"), [("bash -O extglob", Dialect(extglob=True)), ("dash", Dialect(dash=True))]
)
def test_we_accept_the_scripts_that_the_real_shell_does_and_no_others(real, shell, dialect):
    lines = real.script(f"set -- '{shell}'{JUDGE}").stdout.splitlines()
    valid = {name: errors == "0" for name, errors in map(str.split, lines)}
    assert min(sum(valid.values()), 4 * (len(valid) - sum(valid.values()))) > 300
    texts = {name: real.read(f"/tmp/scripts/{name}").decode(errors="replace") for name in valid}
    assert [name for name in valid if parses(texts[name], dialect) != valid[name]] == []
