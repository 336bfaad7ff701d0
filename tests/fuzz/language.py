"""A differential fuzzer of the shell's language: seeded scripts from a grammar, on both back ends.

    python tests/fuzz/language.py [--shell sh] [FIRST_SEED [COUNT]]

It needs the twin, and prints each script whose output or status differs. The scripts use only
builtins and a few small programs, and every loop in them is bounded.
"""

import argparse
import random
import sys
from contextlib import closing
from functools import partial

from linuxops_env.host.real.host import RealHost
from linuxops_env.host.sim.host import SimHost

BATCH = 50
PRELUDE = """\
show() { for _w; do printf '<%s>' "$_w"; done; echo; }
a='one two' b= c='x*y' n=3 m=-7 p=/usr/lib/a.tar.gz
set -- first 'sec ond' ''
: > f1; : > f2; : > 'g h'
"""
BASH_PRELUDE = "l=(p 'q r' '' s); declare -A h=([k]=v ['a b']=w [z]=)\n"
TEXTS = ["x", "ab", "1", "07", "-", "é", "a.b", "/", ":", "=", "%", "f1", ",", "+", "@"]
PATTERNS = ["*", "?", "*/", ".*", "[a-o]", "[!x]*", "*[[:space:]]", "o*", "x", "'*'", '"$c"', "$c"]


class Grammar:
    def __init__(self, seed, bash):
        self.random, self.bash = random.Random(seed), bash
        self.functions, self.loops, self.in_function = 0, 0, False
        self.substitutions = 0

    def fill(self, form, *choices):
        """A function that puts one of each list of choices in place of each `{}`."""
        return lambda: form.format(*(self.one(*each) for each in choices))

    def one(self, *choices, bash=()):
        """A choice is text, or a function that makes it. Those in `bash` are not for dash."""
        choice = self.random.choice([*choices, *(bash if self.bash else ())])
        return choice() if callable(choice) else choice

    def some(self, make, most, glue=" "):
        return glue.join(make() for _ in range(self.random.randint(1, most)))

    # Words

    def name(self):
        return self.one(
            *"abcnmpu", "1", "2", "4", "@", "*", bash=("l[1]", "l[@]", "l[*]", "h[k]", "l")
        )

    def parameter(self, depth):
        name, scalar = self.name(), self.one(*"abcnp")
        return self.one(
            f"${{{name}}}", f"${scalar}", "$#", "$?", f"${{#{scalar}}}",
            lambda: f"${{{name}{self.one(':-', '-', ':+', '+')}{self.word(depth)}}}",
            lambda: f"${{{self.one('b', 'u')}{self.one(':=', '=')}{self.one(*TEXTS)}}}",
            lambda: f"${{{scalar}{self.one('#', '##', '%', '%%')}{self.one(*PATTERNS)}}}",
            bash=(
                self.fill(
                    "${{" + name + "{}{}/{}}}",
                    ["/", "//", "/#", "/%"], ["o", "?", "[a-o]", "e*"], ["", "Z", "&&", "$n"],
                ),
                lambda: f"${{{name}:{self.one('0', '1', ' -2', 'n')}{self.one('', ':1', ':n')}}}",
                lambda: f"${{{name}{self.one('^', '^^', ',,', '@Q', '@U')}}}",
                "${#l[@]}", "${!l[@]}", "${!h[@]}", "${h[@]}", "${PIPESTATUS[*]}", "${l[-1]}",
            ),
        )  # fmt: skip

    def sum(self, depth):
        if depth <= 0:
            return self.one(
                "0", "1", "2", "10", "010", "0x1f", "n", "m", "$n", bash=("n++", "--m", "2#11")
            )
        left, right = self.sum(depth - 1), self.sum(depth - 1)
        symbol = self.one(*"+ - * / % < <= == != & | ^ && ||".split())  # noqa: SIM905
        return self.one(
            f"{left} {symbol} {right}", f"({left}) {symbol} {right}", f"({left} ? {right} : 4)",
            f"-({left})", f"!({left})", f"(n {self.one('=', '+=', '*=')} {left} % 5)", left,
        )  # fmt: skip

    def expansion(self, depth):
        if depth <= 0:
            return f"${self.one(*'abcn')}"
        return self.one(
            lambda: self.parameter(depth - 1), lambda: self.parameter(depth - 1),
            lambda: f"$(({self.sum(2)}))", lambda: f"$( {self.substituted(depth - 1)})",
            lambda: f"`echo {self.one(*TEXTS)} $a`",
        )  # fmt: skip

    def word(self, depth):
        def quoted():
            inner = self.some(
                lambda: self.one(" ", "\\$", "'", "\\n", "*", lambda: self.expansion(depth), "y"),
                3,
                "",
            )
            return f'"{inner}"'

        def piece():
            return self.one(
                lambda: self.one(*TEXTS), lambda: self.expansion(depth), quoted,
                lambda: self.one("''", "'a  b'", "\\ ", "'$a'", "\\*", "f*", "[fg]*"),
                bash=(lambda: self.one("$'a\\tb'", "{a,b}", "{1..3}", "$'\\x41'"),),
            )  # fmt: skip

        return self.some(piece, 2, "")

    # Commands

    def test(self, depth):
        def quoted():
            return f'"{self.parameter(0).replace("@", "*")}"'

        return self.one(
            "true", "false", lambda: f"[ {quoted()} {self.one('=', '!=')} {quoted()} ]",
            lambda: f"[ {self.one('-n', '-z', '-f', '! -d')} {quoted()} ]",
            lambda: f"[ $(({self.sum(1)})) {self.one('-lt', '-eq', '-ge')} 2 ]",
            bash=(
                self.fill("[[ {} {}= {} ]]", [lambda: self.parameter(depth)], "=!", PATTERNS),
                lambda: f"[[ $a =~ {self.one('^o(n)', '(t.)o$', '[0-9]+', 'e|w')} && -n $n ]]",
                lambda: f"(({self.sum(2)}))",
            ),
        )  # fmt: skip

    def simple(self, depth):
        def word():
            return self.word(depth)

        def words():
            return self.some(word, 3)

        def show():
            return f"show {words()}"

        def elements():
            # bash 5.2 misreads a backslash in an array that is inside a substitution.
            return "x $a" if self.substitutions else words()

        def call():
            return f"f{self.random.randrange(self.functions)}x {words()}" if self.functions else ":"

        variable = self.one(*"abcu")
        jumps = ["break", "continue"] * bool(self.loops) + ["return 3"] * self.in_function
        splitting = 'echo "$p" | {{ IFS={} read -r x y z; show "$x" "$y" "$z"; }}'
        return self.one(
            show, show, show, show, lambda: self.test(depth), lambda: f"{variable}={word()}",
            lambda: f"printf '%s|%5s\\n' {words()}", lambda: f"set -- {words()}",
            f"unset {variable}", self.fill("IFS={}", [":", "''", "' o'"]), "unset IFS",
            lambda: f"{show()} {self.one('>', '>>')} f1; cat f1", "[ $# = 0 ] || shift",
            f"{variable}=t eval 'show ${variable}'", "show $?", "sleep 0.01",
            self.fill(splitting, ["/", ".", "/."]),
            lambda: f"{self.test(depth)} && {self.one(*jumps, ':')}",
            self.fill("set {}", ["-e", "+e", "+e", "-f", "+f"]), call,
            bash=(
                self.fill("l{}({})", ["=", "+="], [elements]),
                self.fill("l[{}]={}", ["0", "7", "n*n"], [word]), "unset 'l[1]'",
                self.fill("h[{}]+={}", ["k", "new", "$n"], [word]), "declare -p l h",
                self.fill('read -r{} <<< {}; show "$REPLY"', ["", "a l", "n2"], [word]),
                lambda: f"cat < <({self.substituted(depth - 1)})",
                self.fill("set {} pipefail", ["-o", "+o"]),
                lambda: f"printf -v {variable} %q {word()}",
            ),
        )  # fmt: skip

    def substituted(self, depth):
        self.substitutions += 1
        text = self.apart(depth)
        self.substitutions -= 1
        return text

    def apart(self, depth):
        """Commands for a subshell, which no jump may leave."""
        outer, self.loops, self.in_function = (self.loops, self.in_function), 0, False
        text = self.block(depth)
        self.loops, self.in_function = outer
        return text

    def looped(self, depth):
        self.loops += 1
        text = self.block(depth)
        self.loops -= 1
        return text

    def definition(self, depth):
        outer, self.loops, self.in_function = (self.loops, self.in_function), 0, True
        text = f'f{self.functions}x() {{ local a="$1"; {self.block(depth)}; }}'
        (self.loops, self.in_function), self.functions = outer, self.functions + 1
        return text

    def command(self, depth):
        if depth <= 0:
            return self.simple(0)
        inner, counter = depth - 1, f"i{depth}"
        simple = partial(self.simple, depth)
        test, block = partial(self.test, inner), partial(self.block, inner)
        looped, apart = partial(self.looped, inner), partial(self.apart, inner)
        endings = [";;", ";&", ";;&"] if self.bash else [";;"]
        readers = ["cat", "wc -l", "while read -r x; do show $x; done"]
        return self.one(
            simple, simple, simple, simple,
            lambda: f"if {test()}; then {block()}; else {block()}; fi",
            lambda: f"for x in {self.word(0)} y; do {looped()}; done",
            lambda: f'{counter}=0; while [ "$(({counter} += 1))" -lt 3 ]; do {looped()}; done',
            self.fill(
                "case {} in {}) {} {} *) show no;; esac",
                [partial(self.word, inner)], PATTERNS, [block], endings,
            ),
            lambda: f"( {apart()} )", lambda: f"{{ {block()}; }} 2>/dev/null",
            lambda: f"{{ {apart()}; }} | {self.one(*readers)}",
            lambda: f"{test()} {self.one('&&', '||')} {{ {block()}; }}",
            lambda: f"! {{ {block()}; }}", lambda: f'{{ {apart()}; }} & wait "$!"',
            lambda: f"( trap 'show bye $?' EXIT; {apart()} )",
            bash=(self.fill("for (({0} = 0; {0} < 2; {0}++)); do {1}; done", [counter], [looped]),),
        )  # fmt: skip

    def block(self, depth):
        return self.some(lambda: self.command(depth), 2, "; ")

    def line(self):
        return self.one(
            *[lambda: self.command(2)] * 5, lambda: self.definition(1),
            lambda: f"cat <<END\n{self.expansion(2)} \\$a \"{self.expansion(1)}\"\nEND",
        )  # fmt: skip


def script(seed, shell="bash"):
    grammar = Grammar(seed, shell == "bash")
    lines = [grammar.line() for _ in range(grammar.random.randint(3, 6))]
    return PRELUDE + BASH_PRELUDE * grammar.bash + "\n".join(lines) + "\n"


def results(host, seeds, shell):
    """What each script prints, and its status. One command runs a batch, to spare the twin."""
    for seed in seeds:
        host.write(f"/tmp/fuzz/{seed}.sh", script(seed, shell))
    host.script(
        f"for n in {' '.join(map(str, seeds))}; do mkdir /tmp/fuzz/$n; cd /tmp/fuzz/$n;"
        f" {shell} ../$n.sh > ../$n.out 2> /dev/null; echo status $? >> ../$n.out; done"
    )
    return [host.read(f"/tmp/fuzz/{seed}.out") for seed in seeds]


def differences(seeds, shell="bash"):
    """Each seed whose results differ, with the twin's and ours."""
    with closing(RealHost.open()) as twin:
        for start in range(0, len(seeds), BATCH):
            batch = seeds[start : start + BATCH]
            both = zip(
                batch,
                results(twin, batch, shell),
                results(SimHost.open(), batch, shell),
                strict=True,
            )
            yield from ((seed, real, ours) for seed, real, ours in both if real != ours)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("first", type=int, nargs="?", default=0)
    parser.add_argument("count", type=int, nargs="?", default=500)
    parser.add_argument("--shell", choices=["bash", "sh"], default="bash")
    args = parser.parse_args()
    found = list(differences(range(args.first, args.first + args.count), args.shell))
    for seed, real, ours in found:
        print(f"#### {seed}\n{script(seed, args.shell)}real: {real!r}\nours: {ours!r}")
    print(f"{args.count - len(found)} of {args.count} scripts match")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
