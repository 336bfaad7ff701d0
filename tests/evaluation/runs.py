"""Making stored runs, and reading what `report` makes of them."""

import csv
import json
import re
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

from evaluation.support import cli, lines_of

SAMPLES = Path(__file__).with_name("samples")


def oracle_run(directory, tasks="security_audit", seeds=1):
    options = ("--tasks", tasks, "--seeds", seeds, "--concurrency", 1)
    cli("eval", "--agent", "oracle", *options, "--out", directory)
    return directory


def rewrite(directory, change):
    records = lines_of(directory / "episodes.jsonl")
    change(records)
    (directory / "episodes.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in records))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.links, self.ids = [], set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}
        self.links += [value for name, value in attributes if name == "href"]
        self.ids |= {value for name, value in attributes if name == "id"}

    def handle_data(self, data):
        self.text += data


def a_record(**fields):
    """A model's pass of security_audit, in three replies."""
    return lines_of(SAMPLES / "run-v1/episodes.jsonl")[0] | fields


def write_run(directory, records, **settings):
    directory.mkdir()
    (directory / "run.json").write_text(json.dumps({"agent": "llm", "model": "m", **settings}))
    for name, is_scored in (("episodes.jsonl", True), ("errors.jsonl", False)):
        chosen = (r for r in records if (r["status"] == "scored") == is_scored)
        (directory / name).write_text("".join(f"{json.dumps(r)}\n" for r in chosen))
    return directory


def reported(*directories):
    """The terminal's text, the page's, and the rows of the CSV."""
    shown = cli("report", *directories, "--csv", directories[0] / "all.csv").text
    with (directories[0] / "all.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    html = (directories[0] / "report.html").read_text("utf-8")
    return shown, " ".join(unescape(re.sub("<[^>]*>", " ", html)).split()), rows
