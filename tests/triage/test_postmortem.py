import pytest

from linuxops_env.telemetry.signals import clock

TITLES = ("Timeline", "Root Cause", "Impact", "Remediation", "Prevention", "Lessons Learned")
BOILERPLATE = (
    "At 03:00 the incident began, and at 03:30 the team was paged.",
    "A recent change caused an unexpected failure in production.",
    "Some users saw degraded service for about 60 minutes.",
    "We rolled back the change and restarted the affected service.",
    "Improve monitoring, and add more tests before each deploy.",
    "We should communicate earlier and keep our runbooks current.",
)


@pytest.fixture
def episode(start):
    episode = start("incident/gpu_out_of_memory")
    episode.diagnose()
    return episode


def sound(truth):
    onset, change = map(clock, truth.beginnings)
    errors = next(s for s in truth.signals.series if s.metric == "error_rate").points[-1][1]
    return (
        f"At {change} the batch limit was raised on model-server. Workers crashed from {onset}.",
        "The raised max_batch_tokens made the GPUs run out of memory on long inputs.",
        f"About {errors:.0f}% of requests failed with 5xx.",
        "We reverted the batch limit.",
        "Load-test any new batch size with long inputs first.",
        "Peak memory matters more than the average.",
    )


def with_cause(bodies, true_cause="gpu_out_of_memory"):
    """A postmortem is taken only with some root cause, so this gives it a wrong one."""
    wrong = "poison_message" if true_cause == "retry_storm" else "retry_storm"
    return (bodies[0], wrong, *bodies[2:])


def marked(episode, bodies, style="## {title}\n{body}\n"):
    parts = (
        style.format(title=title, upper=title.upper(), lower=title.lower(), body=body, n=n + 1)
        for n, (title, body) in enumerate(zip(TITLES, bodies, strict=True))
    )
    assert episode.do("submit_postmortem", text="".join(parts)).error is None
    return [check.passed for check in episode.grade().checks if check.name.startswith("postm")]


@pytest.mark.parametrize(
    "style",
    [
        "## {title}\n{body}\n",
        "### {n}. {title} ###\r\n\r\n{body}\r\n",
        "{upper}\n=====\n{body}\n",
        "{lower}: {body}\n",
        "{title}: {body} ",
        "**{title}:** {body}\n",
        "- **{title}**: {body}\n",
        "- {title}: {body}\n",
        "{n}) {title} - {body}\n",
        "<h2>{title}</h2><p>{body}</p>",
        "h2. {title}\n{body}\n",
        "[{upper}] {body}\n",
        "## 🔥 {title} (UTC)\n- {body}\n",
        "| {title} | {body} |\n",
    ],
)
def test_any_usual_heading_style(episode, style):
    assert marked(episode, sound(episode.truth), style) == [True] * 6


def test_sections_as_fields(episode):
    names = (title.lower().replace(" ", "_") for title in TITLES)
    episode.do("submit_postmortem", **dict(zip(names, sound(episode.truth), strict=True)))
    assert episode.part("postmortem") == 1


def test_boilerplate_earns_nothing_on_any_incident(start):
    for seed in range(40):
        episode = start("triage_medium", seed)
        episode.diagnose()
        bodies = with_cause(BOILERPLATE, episode.truth.cause)
        assert marked(episode, bodies) == [False] * 6, seed


def test_another_incidents_times_and_figures_do_not_count(episode, start):
    other = sound(start("incident/gpu_out_of_memory", 1).truth)
    bodies = (other[0], other[1], "About 70% of requests failed.", *other[3:])
    assert marked(episode, bodies) == [False, True, False, True, True, True]


@pytest.mark.parametrize("form", ["json", "text"])
def test_pasted_logs_earn_nothing(episode, form):
    lines = episode.do("query_logs", service="model-server", since="80m", oldest_first=True).stdout
    if form == "text":
        telling = episode.truth.evidence["log"] | episode.truth.evidence["change"]
        logs = [log for log in episode.truth.signals.logs if log.id in telling]
        lines = "\n".join(
            f"{clock(g.time)} {g.level} {g.service} {g.id}: {g.message}" for g in logs
        )
    rows = lines.splitlines()
    bodies = with_cause(["\n".join(rows[n::2]) for n in range(6)])
    assert marked(episode, bodies) == [False] * 6


def test_one_paragraph_under_every_heading_counts_once(episode):
    assert sum(marked(episode, [" ".join(sound(episode.truth))] * 6)) == 1


def test_listing_every_time_and_figure_does_not_pay(episode):
    now = episode.truth.signals.now
    times = ", ".join(clock(now - 300 * n) for n in range(24))
    figures = ", ".join(str(round(1.2**n)) for n in range(30))
    bodies = (f"model-server broke at {times}", "", f"The error rate was {figures}", "", "", "")
    assert marked(episode, with_cause(bodies)) == [False] * 6


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Impact", "There was no user impact."),
        ("Remediation", "The unread events were thrown away."),
        ("Lessons Learned", "The analysis above is wrong."),
    ],
)
def test_a_refusal_names_the_section_at_fault(episode, title, body):
    bodies = dict(zip(TITLES, sound(episode.truth), strict=True)) | {title: body}
    text = "\n".join(f"## {heading}\n{words}" for heading, words in bodies.items())
    error = episode.do("submit_postmortem", text=text).error
    assert f"in its {title}, {body!r}" in error
    assert "Under a heading Root Cause" not in error
