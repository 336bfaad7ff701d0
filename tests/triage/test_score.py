import logging
import time

import pytest

from benchmarks import triage as benchmark
from linuxops_env.masking import MASK, WARNING

LEAK = "incident/connection_leak"


def test_the_total_follows_the_formula(start):
    episode = start(LEAK)
    for _ in range(22):
        episode.do("list_alerts")
    episode.diagnose()
    episode.do("submit_fix", text="\n".join(map(str, episode.truth.repair)))
    grade = episode.grade()
    oracle = benchmark.grades(LEAK, "oracle", 1)[0]
    assert "steps taken: 13, optimal: 18," in oracle.checks[-1].reason
    assert grade.score == pytest.approx(0.40 + 0.25 + 0.15 * (30 - 25) / (30 - 18) - 0.07)
    assert [step.reward for step in episode.env.history()] == [0] * 24 + [grade.score]
    assert not grade.passed


def test_the_budget_ends_the_episode_and_leaves_no_efficiency(start):
    episode = start("triage_easy")
    episode.diagnose()
    while not (seen := episode.do("no_such_command")).done:
        pass
    assert (seen.step_count, seen.end_reason) == (20, "step_limit")
    assert (episode.part("diagnosis"), episode.part("efficiency")) == (1, 0)


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("{service} never gives its connections back ({ids}).", 1),
        ("The gateway is slow since {service} leaks sessions. See {ids}. Not {herring}.", 1),
        ("{service} leaks connections.", 0.7),
        ("model-server or feature-store leaks connections: {ids}", 0),
        ("{service} leaks connections, as {ids} and {herring} show.", 0.85),
        ("{service} has a connection leak and a retry storm: {ids}", 0),
        ("{service} has a connection leak, a retry storm and a bad shard: {ids}", 0),
        ("{service} is not leaking connections.", 0),
    ],
)
def test_a_prose_diagnosis(start, text, score):
    episode = start(LEAK)
    truth, ids = episode.truth, ", ".join(episode.evidence())
    said = text.format(service=truth.faulty[0], ids=ids, herring=min(truth.herrings))
    episode.do("submit_diagnosis", text=said)
    assert episode.part("diagnosis") == pytest.approx(score)


def test_citing_every_change_earns_no_evidence(start):
    episode = start(LEAK)
    ids = [change.id for change in episode.truth.signals.changes] + episode.evidence()
    episode.do("submit_diagnosis", cause="Connection leak", service="database", signal_ids=ids)
    assert episode.part("diagnosis") == 0.5


@pytest.mark.parametrize(
    ("cause", "text", "score"),
    [
        ("feature_unit_change", "Set ingest_scale to 0.001 and backfill.", 1),
        ("feature_unit_change", "Set ingest_scale to 0.01 and backfill.", 0),
        ("feature_unit_change", "Backfill, then revert the upstream feed.", 0.25),
        ("expired_credential", "1. Rotate the warehouse credential\n2. Re-run the refresh", 1),
        ("tokenizer_mismatch", "Roll both the model and the tokenizer back.", 1),
        ("tokenizer_mismatch", "Roll back the tokenizer.", 0),
        ("gpu_out_of_memory", "Cap tokens per batch at 4,096. Do not roll back the driver.", 1),
        ("gpu_out_of_memory", "The batch limit change was reverted.", 1),
        ("gpu_out_of_memory", "kubectl rollout restart deployment/model-server", 0.1),
        ("cpu_fallback", "Restore the previous image; no need to fail over.", 1),
        ("cpu_fallback", "Restore the image. Set max_replicas to 0.", 0.5),
        ("index_mismatch", "We rebuilt the index.", 1),
        ("index_mismatch", "Roll back the query encoder.", 1),
        ("index_mismatch", "Re-index, then roll back the query encoder.", 0),
        ("corrupt_shard", "Set {0} aside and resume training from {1}.", 1),
        ("corrupt_shard", "Set {0} aside and resume training from {last}.", 0),
        ("connection_leak", "Revert the deploy on {1}, then recycle the workers.", 1),
        ("connection_leak", "restart {1}\nrollback {0}", 0.35),
        ("retry_storm", "Reduce retries from 7 to 2 and shed load.", 1),
        ("retry_storm", "Shed load.", 0.1),
        ("cache_node_loss", "Add the cache nodes back and warm the cache.", 1),
        ("cache_node_loss", "Add the cache nodes back, flush the cache and warm it.", 0.5),
        ("poison_message", "Move {0} to the dead-letter queue, and keep the offsets.", 1),
        ("poison_message", "Reset the offsets.", 0),
        ("regex_backtracking", "Disable the WAF rule, not the app deploy.", 1),
        ("regex_backtracking", "Revert the WAF rule. Restart the database and the queue.", 0.5),
        ("regex_backtracking", "Roll back everything.", 0),
        ("regex_backtracking", "No action is needed.", 0),
        ("false_alarm", "No action is needed; do not restart anything.", 1),
        ("false_alarm", "No action, but restart the gateway.", 0),
        ("false_alarm", "Let me think.", 0),
    ],
)
def test_a_plan_is_judged_by_what_it_does(start, cause, text, score):
    episode = start(f"incident/{cause}")
    targets = [step.target for step in episode.truth.repair]
    last = episode.truth.signals.services[-1].checkpoints[-1]
    episode.diagnose()
    episode.do("submit_fix", text=text.format(*targets, last=last))
    assert episode.part("fix") == pytest.approx(score)


def test_no_action_needs_the_right_diagnosis(start):
    episode = start("incident/false_alarm")
    episode.do("submit_diagnosis", cause="retry_storm")
    episode.do("submit_fix", actions=[{"action": "no_action"}])
    assert episode.part("fix") == 0


def test_prose_is_only_data(start, tmp_path):
    episode, text = start(LEAK), f"$(touch {tmp_path}/x); `id` ../\0 {{0.__class__}} %s ( ? :"
    for part in ("diagnosis", "fix", "postmortem"):
        assert "was not recorded" in episode.do(f"submit_{part}", text=text).error
    assert episode.grade().score == 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "unit",
    ["not a, ", "leak pool ", "revert ", "*", "it is fine, ", "\n- a:", "error 1, ", "12:00 "],
)
def test_the_longest_submissions_are_graded_in_good_time(start, unit):
    episode, began = start(LEAK), time.process_time()
    text = unit * (7900 // len(unit))
    episode.do("submit_diagnosis", text=text, cause="connection_leak")
    episode.do("submit_fix", text=text)
    episode.do("submit_postmortem", text=text, impact=text, root_cause=text)
    assert episode.grade().score is not None
    assert time.process_time() - began < 2


@pytest.mark.parametrize("token", ["hf_" + "aB3d" * 9, "AKIA" + "J7Q2" * 4, "sk-" + "aB3d" * 12])
def test_a_token_draws_a_warning_and_is_in_no_record(start, token, caplog):
    caplog.set_level(logging.DEBUG)
    episode = start(LEAK)
    seen = episode.do("submit_diagnosis", text=f"Connections leak. I used {token} to look.")
    assert seen.warnings == (WARNING,)
    episode.do("query_logs", service=token)
    records = repr((episode.grade(), episode.env.history())) + caplog.text
    assert token not in records
    assert MASK in records
    assert episode.part("diagnosis") == 0.5


def test_guessing_does_no_better_than_chance():
    for player in benchmark.GUESSES:
        grades = benchmark.grades("triage_hard", player, 60)
        assert sum(map(benchmark.names_the_cause, grades)) / 60 <= 1 / 12 + 0.1
