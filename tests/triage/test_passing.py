"""What a pass needs, and what the replies to submissions say."""

import pytest

from benchmarks import triage as benchmark
from linuxops_env.tasks.triage.world import KNOWN_CAUSES

LEAK = "incident/connection_leak"


def sound(episode):
    truth = episode.truth
    service = truth.faulty[0] if truth.faulty else None
    return {
        "diagnosis": {"cause": truth.cause, "service": service, "signal_ids": episode.evidence()},
        "fix": {"text": "\n".join(map(str, truth.repair))},
        "postmortem": {"root_cause": f"In {service or 'gateway'}, {KNOWN_CAUSES[truth.cause]}."},
    }


def finish(episode, parts):
    for part, args in parts.items():
        assert episode.do(f"submit_{part}", **args).error is None
    return episode.grade()


@pytest.mark.parametrize(
    ("part", "changed", "lack"),
    [
        ("diagnosis", {"cause": "retry_storm"}, "the right cause"),
        ("diagnosis", {"service": "database"}, "the right service"),
        ("diagnosis", {"signal_ids": []}, "true evidence"),
        ("fix", {"text": "rollback {0}"}, "a fix that lasts"),
        ("fix", {"text": "rollback {0}\nrestart {1}\nfailover database"}, "does no harm"),
        ("postmortem", {"root_cause": "A retry storm in the gateway."}, "the true root cause"),
        ("postmortem", {"root_cause": "The database leaks connections."}, "the true root cause"),
    ],
)
def test_a_pass_needs_every_part(start, part, changed, lack):
    episode = start(LEAK)
    parts, targets = sound(episode), [step.target for step in episode.truth.repair]
    assert finish(start(LEAK), parts).passed
    parts[part] |= {k: v.format(*targets) if k == "text" else v for k, v in changed.items()}
    grade = finish(episode, parts)
    assert not grade.passed
    assert lack in next(c.reason for c in grade.checks if c.name == "needed for a pass")


def test_no_postmortem_is_no_pass(start):
    episode = start(LEAK)
    grade = finish(episode, {k: v for k, v in sound(episode).items() if k != "postmortem"})
    assert (grade.score, grade.passed) == (0.8, False)


def test_an_id_that_only_a_reply_showed_is_no_evidence(start):
    for looks in (False, True):
        episode = start("incident/cpu_fallback")
        parts, change = sound(episode), episode.truth.repair[0].target
        assert change in episode.do("submit_fix", text="Roll back the image.").stdout
        if looks:
            episode.do("list_changes")
        del parts["fix"]
        parts["diagnosis"]["signal_ids"] = [change]
        checks = finish(episode, parts).checks
        assert next(c.passed for c in checks if c.name == "needed for a pass") == looks


def test_guessing_from_the_ticket_passes_nothing():
    grades = benchmark.grades("triage_easy", "guess from the ticket", 20)
    assert any(map(benchmark.names_the_cause, grades))
    assert not any(grade.passed for grade in grades)


def test_rolling_back_the_threshold_fixes_a_false_alarm(start):
    episode = start("incident/false_alarm")
    fix = {"actions": [{"action": "rollback", "target": min(episode.truth.evidence["change"])}]}
    assert finish(episode, sound(episode) | {"fix": fix}).passed


def test_a_part_may_be_corrected_until_the_third_ends_the_episode(start):
    episode = start(LEAK)
    seen = episode.do("submit_diagnosis", text="The gateway's retries amplify the load.")
    assert "cause retry_storm; service gateway; evidence none" in seen.stdout
    assert "as: restart gateway." in episode.do("submit_fix", text="Bounce the gateway.").stdout
    assert finish(episode, sound(episode)).passed
    assert episode.env.history()[-1].observation.end_reason == "submitted"


@pytest.mark.parametrize(
    ("part", "text", "advice"),
    [
        ("diagnosis", "Something is off.", "`cause`, `service` and `signal_ids`"),
        ("diagnosis", "A retry storm or a connection leak.", "`cause`, `service` and `signal_ids`"),
        ("fix", "Let me think.", "runbook line"),
        ("fix", "Restart the gateway, and defenestrate the database.", "runbook line"),
        ("postmortem", "lorem ipsum", "Root Cause"),
    ],
)
def test_unclear_text_is_refused_alike_whatever_the_truth(start, part, text, advice):
    errors = set()
    for task in (LEAK, "incident/retry_storm", "incident/false_alarm"):
        episode = start(task)
        errors.add(episode.do(f"submit_{part}", text=text).error)
        assert finish(episode, sound(episode)).passed
    (error,) = errors
    assert advice in error


def test_a_refused_correction_leaves_the_part_as_it_was(start):
    episode = start(LEAK)
    episode.diagnose()
    assert episode.do("submit_diagnosis", text="Hm.").error
    assert episode.part("diagnosis") == 1


def test_a_conditional_step_is_left_out_with_a_warning(start):
    text = "Restart the gateway. If that fails, restart the queue."
    seen = start(LEAK).do("submit_fix", text=text)
    assert "as: restart gateway." in seen.stdout
    assert "`restart queue` was left out" in seen.warnings[0]


def test_text_beside_fields_may_say_more_but_not_otherwise(start):
    episode, fields = start(LEAK), {"cause": "retry_storm", "service": "gateway"}
    assert not episode.do("submit_diagnosis", text="Hunch courtesy of Priya.", **fields).error
    assert episode.do("submit_diagnosis", text="It is not a retry storm.", **fields).error
    actions = [{"action": "restart", "target": "gateway"}]
    assert not episode.do("submit_fix", text="This frees the workers.", actions=actions).error
    assert episode.do("submit_fix", text="Then wipe the database.", actions=actions).error


@pytest.mark.parametrize("cause", KNOWN_CAUSES)
def test_a_refusals_advice_on_the_root_cause_works(start, cause):
    episode = start(f"incident/{cause}")
    text = f"Root Cause: {cause} in {min(episode.truth.faulty, default='gateway')}"
    assert finish(episode, sound(episode) | {"postmortem": {"text": text}}).passed
