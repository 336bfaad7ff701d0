"""No command holds a run's transcripts in memory, and the page stays small."""

import json
import re
import tracemalloc

import pytest

from evaluation.runs import Page, a_record, oracle_run, rewrite, write_run
from evaluation.support import cli, lines_of
from linuxops_env.evaluation import store, transcript_pages

EPISODES = 24


def saying(text, **fields):
    record = a_record(**fields)
    record["messages"][2]["content"] = text
    return record


@pytest.fixture
def short_pages(monkeypatch):
    monkeypatch.setattr(transcript_pages, "PAGE_BYTES", 20_000)


@pytest.mark.usefixtures("short_pages")
@pytest.mark.parametrize(
    "command",
    [
        "report {0} --csv {0}/all.csv",
        "export chat {0} --out {0}/chat.jsonl",
        "export atif {0} --out {0}/atif",
        "replay {0} --concurrency 1",
        "eval --agent oracle --tasks security_audit --seeds {1} --out {0}",
    ],
)
def test_memory_does_not_grow_with_the_transcripts(tmp_path, command):
    def run_of(name, count, length):
        def copy(records):
            said = saying("x" * length)["messages"]
            records[:] = [records[0] | {"seed": seed, "messages": said} for seed in range(count)]

        rewrite(oracle_run(tmp_path / name), copy)
        return [word.format(tmp_path / name, count) for word in command.split()]

    # What is imported and compiled once is not the run's.
    cli(*run_of("first", 1, 30_000))
    # Playing an episode takes some megabytes, whatever its transcript.
    length = 1_000_000 if "replay" in command else 200_000
    arguments = run_of("long", EPISODES, length)
    tracemalloc.start()
    try:
        cli(*arguments)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < EPISODES * length / 2


@pytest.mark.usefixtures("short_pages")
def test_links_reach_every_transcript_once_and_the_page_does_not_grow(tmp_path):
    def run_of(name, count):
        tasks = ("security_audit", 'odd "id" #1')
        records = [
            saying(f"<b>said {name}{n}.", task_id=tasks[n % 2], seed=n) for n in range(count)
        ]
        return write_run(tmp_path / name, records)

    few, many = run_of("a", 10), run_of("b", 40)
    cli("report", few)
    assert "report-transcripts" in cli("report", many).text
    assert (many / "report.html").stat().st_size < (few / "report.html").stat().st_size + 200

    cli("report", many, few)
    pages, waiting = {}, [(many / "report.html", "")]
    while waiting:
        path, anchor = waiting.pop()
        if path not in pages:
            pages[path] = Page(path)
            links = (link.partition("#") for link in pages[path].links)
            waiting += [((path.parent / name).resolve(), place) for name, _, place in links]
        assert not anchor or anchor in pages[path].ids
    said = [each for page in pages.values() for each in re.findall(r"<b>said (\w+)", page.text)]
    assert sorted(said) == sorted([*(f"a{n}" for n in range(10)), *(f"b{n}" for n in range(40))])
    assert max(path.stat().st_size for path in pages if "page-" in path.name) < 30_000


def test_one_huge_transcript_stays_out_of_the_page(tmp_path):
    run = write_run(tmp_path / "run", [saying("x" * transcript_pages.PAGE_BYTES)])
    cli("report", run)
    assert (run / "report.html").stat().st_size < 50_000
    assert (run / "report-transcripts/page-1.html").stat().st_size > transcript_pages.PAGE_BYTES


@pytest.mark.usefixtures("short_pages")
def test_the_pages_of_an_earlier_report_go_and_other_files_stay(tmp_path):
    small = write_run(tmp_path / "small", [a_record()])
    large = write_run(tmp_path / "large", [a_record(seed=n) for n in range(12)])
    cli("report", small, large)
    cli("report", small)
    assert not (small / "report-transcripts").exists()
    assert Page(small / "report.html").tags.count("details") == 1
    cli("report", small, large)
    (small / "report-transcripts/page-notes.html").write_text("mine")
    cli("report", small)
    assert [path.name for path in (small / "report-transcripts").iterdir()] == ["page-notes.html"]


def test_names_that_are_new_in_every_episode_do_not_lengthen_the_tables(tmp_path):
    records = [a_record(seed=n, with_tools=False, tools_refused=f"no {n}") for n in range(60)]
    shown = cli("report", write_run(tmp_path / "run", records)).text
    assert shown.count("Tools refused: no") == 50 and "(10 others, named in the CSV) 10" in shown


def test_exports_are_in_the_order_of_task_seed_and_repeat(tmp_path):
    keys = [("security_audit", 10, 0), ("log_audit", 3, 1), ("security_audit", 9, 0)]
    run = write_run(tmp_path / "run", [a_record(task_id=t, seed=s, repeat=r) for t, s, r in keys])
    shown = cli("export", "chat", run, "--true-ids", "--out", run / "chat.jsonl").text
    assert "Wrote 3 lines" in shown
    rows = [row["metadata"] for row in lines_of(run / "chat.jsonl")]
    assert [(row["task_id"], row["seed"], row["repeat"]) for row in rows] == sorted(keys)


def test_a_run_may_grow_while_it_is_read_but_not_be_rewritten(tmp_path):
    run = write_run(tmp_path / "run", [a_record(seed=1), a_record(seed=2)])
    results = store.load(run)
    with (run / "episodes.jsonl").open("a") as file:
        file.write(f"{json.dumps(a_record(seed=0))}\n")
    assert [episode.seed for episode in map(store.read, results.outlines)] == [1, 2]
    rewrite(run, list.reverse)
    with pytest.raises(ValueError, match="was rewritten"):
        list(map(store.read, results.outlines))
