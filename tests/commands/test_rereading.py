"""Settings that are not parsed again give what a parse would, at the same charge."""

import pytest

from linuxops_env.host.sim.kernel.rereading import Rereader
from linuxops_env.host.sim.programs.network.config_files import expand_glob


@pytest.fixture
def read(host, sh):
    """Gives the text of the settings, its charge, and how often they have been parsed."""
    sh("mkdir d; echo a > d/a.conf")
    rereader, parses = Rereader(), []

    def parse(files, say):
        parses.append(None)
        files.table.budget.spend(100)
        paths = [*expand_glob(files, "/tmp/w/d/*.conf"), *filter(files.find, ["/tmp/w/extra"])]
        text = "".join(map(files.read_text, paths))
        if "odd" in text:
            say("odd")
        return text

    def run():
        before = host.machine.budget.left
        text = rereader.read(host.machine.files, "key", lambda message: None, parse)
        return text, before - host.machine.budget.left, len(parses)

    return run


def test_unchanged_settings_cost_the_same_and_are_parsed_once(read):
    assert read() == read()


@pytest.mark.parametrize(
    ("edit", "text"),
    [
        ("echo b > d/a.conf", "b\n"),
        ("echo b > d/b.conf", "a\nb\n"),
        ("echo b > extra", "a\nb\n"),
        ("rm d/a.conf", ""),
        ("echo b > other; ln -sf ../other d/a.conf", "b\n"),
    ],
)
def test_any_change_to_what_was_looked_at_is_seen(read, sh, edit, text):
    read()
    sh(edit)
    assert read() == read()
    assert read()[::2] == (text, 2)


def test_a_warning_is_given_each_time(read, sh):
    sh("echo odd > d/a.conf")
    assert [read()[2], read()[2]] == [1, 2]
