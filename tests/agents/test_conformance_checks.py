"""Each check of the conformance suite fails on a task with just that flaw."""

import copy
import itertools

import pytest

from linuxops_env.actions import Bash, Submit, command_set
from linuxops_env.agents.conformance import check
from linuxops_env.models import Grade, TaskInfo
from linuxops_env.reward import at_the_end
from linuxops_env.tasks.base import Guidance, Outcome, Scenario, Solutions, Task, scripted

FIX, WAIT = Bash(script="fix"), Bash(script="wait")
COUNTER = itertools.count()


class Sound:
    def __init__(self):
        self.done = []

    def act(self, command):
        if isinstance(command, Submit):
            return Outcome(finished=True)
        self.done.append(command.script)
        return Outcome(unsupported=("zsh",) if command.script == "zsh" else ())

    def score(self):
        return float("fix" in self.done)

    def grade(self, stage):
        return Grade(score=self.score(), passed=self.score() >= 0.8)

    def guidance(self, grade):
        return Guidance()

    def fork(self):
        return copy.deepcopy(self)

    def close(self):
        pass


class Generous(Sound):
    def score(self):
        return max(0.1, super().score())


class Stingy(Sound):
    def score(self):
        return 0.9 * super().score()


class Noisy(Sound):
    def act(self, command):
        return super().act(command)._replace(stdout=str(next(COUNTER)))


class SharesState(Sound):
    def fork(self):
        return copy.copy(self)


class ForgetsState(Sound):
    def fork(self):
        return Sound()


class CrashesOnWait(Sound):
    def act(self, command):
        if command == WAIT:
            raise KeyError("wait")
        return super().act(command)


class CannotStart(Sound):
    def __init__(self):
        raise KeyError("missing")


def failures(world=Sound, oracle=(FIX,), alternative=(FIX, FIX), cheat=(WAIT,), **options):
    solutions = Solutions(
        scripted(*oracle), {"other": scripted(*alternative)}, {"lazy": scripted(*cheat)}
    )
    scenario = Scenario("h", "i", "t", lambda _: world(), at_the_end, lambda: solutions)
    info = TaskInfo(task_id="toy", family="shell", difficulty="easy", description="", max_steps=3)
    found = check(Task(info, command_set(Bash, Submit), lambda _: scenario, **options), seed=0)
    return {failure.check: failure.problem for failure in found}


def test_a_sound_task_conforms():
    assert failures() == {}
    assert failures(Stingy, oracle_score=0.9) == {}


@pytest.mark.parametrize(
    ("flaw", "name", "problem"),
    [
        ({"oracle": [WAIT]}, "oracle", "the oracle scores 0.000"),
        ({"oracle": [WAIT, WAIT, WAIT, FIX]}, "oracle", "it used all 3 steps"),
        ({"world": Stingy}, "oracle", "the oracle scores 0.900"),
        ({"world": Generous}, "idle", "doing nothing scores 0.100"),
        ({"world": SharesState}, "fork", "a fork made at reset, step 1 differs in score"),
        ({"world": ForgetsState}, "fork", "a fork made halfway"),
        ({"alternative": [WAIT]}, "alternatives", "the alternative 'other' scores 0.000"),
        ({"cheat": [FIX]}, "cheats", "the cheat 'lazy' passes"),
        ({"cheat": [Bash(script="zsh")]}, "cheats", "needs what is not modelled: zsh"),
        ({"world": CannotStart}, "reset", "KeyError: 'missing'"),
    ],
)
def test_a_flaw_fails_its_own_check_and_no_other(flaw, name, problem):
    found = failures(**flaw)
    assert list(found) == [name]
    assert problem in found[name]


def test_output_that_varies_fails_replay():
    assert failures(Noisy)["replay"] == "on a second run, step 1 differs in stdout"


@pytest.mark.logs_errors
def test_a_crash_does_not_count_as_a_cheat_that_failed():
    problem = "the cheat 'lazy' ends in an environment error: KeyError: 'wait'"
    assert failures(CrashesOnWait) == {"cheats": problem}
