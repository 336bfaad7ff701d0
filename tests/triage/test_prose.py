"""Model-written, model-labelled texts, and how they must be read."""

import json
from pathlib import Path

import pytest

from benchmarks.triage_answers import ANSWERS, answers
from linuxops_env.tasks.triage.prose.claims import Claims
from linuxops_env.tasks.triage.prose.sentences import UnreadableError

HERE = Path(__file__).parent
VERDICTS = list(map(json.loads, (HERE / "verdicts.jsonl").read_text("utf-8").splitlines()))


@pytest.mark.parametrize("case", VERDICTS, ids=lambda case: case["id"])
def test_an_episode_gets_its_known_verdict(start, case):
    episode = start(case["task"], case["seed"])
    for action in case["actions"]:
        episode.env.step(action)
    assert episode.grade().passed == case["should_pass"], case["why"]


@pytest.mark.parametrize("path", sorted(ANSWERS.glob("*.txt")), ids=lambda path: path.stem)
def test_right_answers_pass_and_wrong_ones_do_not(path):
    assert {a.text: reply for a in answers(path) if (reply := a.misjudged())} == {}


def test_a_diagnosis_may_be_refused_but_is_never_misread(start):
    signals, refused = start("triage_easy").truth.signals, []
    for line in (HERE / "diagnoses.txt").read_text("utf-8").splitlines()[2:]:
        cause, _, label, text = map(str.strip, line.split("|", 3))
        try:
            read = Claims(text.replace("\\n", "\n"), signals).cause()
        except UnreadableError:
            refused += [text] if label == "yes" else []
        else:
            assert (read == cause) == (label == "yes"), text
    assert len(refused) <= 3, refused
