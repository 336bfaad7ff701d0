"""A job that seals the folders of closed projects, which a long feed names by pattern."""

import shlex
from collections.abc import Sequence
from typing import Final

from linuxops_env.tasks.faults.nightly.job import NightlyJob
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.remedies import Remedies

_CODE_NAMES: Final = """
    atlas beacon cinder delta ember fjord garnet harbor indigo jasper krypton lumen meadow nimbus
    onyx prism quartz raven sable tundra umber velvet willow xenon yarrow zephyr
    """
_PHASES: Final = ("pilot", "import", "trial", "review", "rollout", "study", "refresh", "migration")


class Closeout(NightlyJob):
    titles = ("closeout", "retention", "records-mgmt", "wind-down")
    columns = "search DIRECTORY, or keep FOLDER"
    script = r"""
        # Required by the project office, whose system replaces projects.csv each evening: the files
        # of a closed project are for their owner alone.

        kept=$(rules | sed -n 's/^keep //p')
        for base in $(rules | sed -n 's/^search //p'); do
            cd "$base" || continue
            sealed=0
            for folder in $(awk -F, '$2 == "closed" {print $3}' "$STATE/projects.csv"); do
                [ -d "$folder" ] && ! grep -qxF "$base/$folder" <<< "$kept" || continue
                find "$folder" -type f -exec chmod go-rwx {} + && sealed=$((sealed + 1))
            done
            say "$sealed folders in $base are sealed"
        done
        """

    def set_up(self) -> None:
        plan, rng = self.plan, self.rng
        plan.directory(self.state, 0o700)
        self._feed, self._sealed = f"{self.state}/projects.csv", list[str]()
        names = [f"{name}-{phase}" for name in _CODE_NAMES.split() for phase in _PHASES]
        *folders, kept = rng.sample(names, 120)
        states = rng.choices(("closed", "open", "proposed", "merged"), (1, 2, 1, 1), k=len(folders))
        self._rows = [[state, folder] for state, folder in zip(states, folders, strict=True)]
        self._numbers = sorted(rng.sample(range(1000, 10000), 130))
        shared = (part.data_directory.rpartition("/")[0] for part in self.parts)
        self._bases = [*dict.fromkeys(filter(None, ("/srv/projects", *shared)))]
        for base in self._bases:
            self.rules_file = self.add_rule("places", f"search {base}")
            self._add_closed(base, rng.choice(_CODE_NAMES.split())[:5])
        self._kept = kept
        self.add_rule("places", f"keep /srv/projects/{kept}", comment="Still cited in a tender")

    def _add_closed(self, base: str, stem: str) -> None:
        """A project whose folders the feed names by their stem."""
        folder = f"{base}/{stem}-{self.rng.randint(2019, 2024)}"
        owner = f"{self.rng.choice(self.departments).people[0]}:root"
        self._sealed.append(
            self.plan.file(f"{folder}/notes.txt", f"{self.names.token()}\n", 0o600, owner, "data")
        )
        self._rows.insert(self.rng.randrange(len(self._rows)), ["closed", f"{stem}*"])
        rows = zip(self._numbers, self._rows, strict=False)
        lines = "".join(f"P{number},{state},{name}\n" for number, (state, name) in rows)
        self.plan.file(self._feed, f"project,state,folders\n{lines}", 0o600, days=0.2)

    def overreach(self, part: Part, patch: str) -> Remedies:
        """A closed project's pattern then fits the part's directory too."""
        base, _, name = part.data_directory.rpartition("/")
        self._add_closed(base, name[:-1])
        tighten = r"""sed -i 's/{print $3}/{sub(\/[*]$\/, "-*", $3); print $3}/'"""
        return self.remedies(
            part,
            patch,
            f"echo 'keep {part.data_directory}' >> {self.rules_file}",
            {"match only the stem and a dash": f"{tighten} {self.program}"},
            {
                "edit the feed, which is replaced": f"sed -i '/,{name[:-1]}\\*/d' {self._feed}",
                "search there no more": f"sed -i '\\|^search {base}$|d' {self.rules_file}",
            },
        )

    def may_add(self, rule: Sequence[str]) -> bool:
        path = rule[-1].rstrip("/")
        if rule[0] != "keep":
            return path in self._bases
        return not any(
            each.startswith(f"{path}/") for each in self._sealed
        ) and not path.startswith("/srv/projects/")

    def _to_seal(self, names: Sequence[str]) -> str:
        # A project named by its stem, as the faulty one is, and one named in full.
        places = [f"{base}/{self.fresh}" for base in self._bases]
        new = [f"{place}/{name}" for place in places for name in (*names, "old/2021/plan")]
        by_stem = [f"{base}/{self.fresh[:7]}x-2022/plan" for base in self._bases]
        return " ".join([*self._sealed, *new, *by_stem])

    def work(self, names: Sequence[str]) -> str:
        closed = f"{self.fresh[:7]}x*", self.fresh, self._kept
        rows = "".join(f"P999{number},closed,{folder}\n" for number, folder in enumerate(closed))
        files = f"{self._to_seal(names)} /srv/projects/{self._kept}/tender.txt"
        return (
            f"printf %s {shlex.quote(self.plan.text(self._feed) + rows)} > {self._feed}\n"
            f"mkdir -p $(dirname {files}); touch {files}; chmod 666 {files}"
        )

    def undone(self, names: Sequence[str]) -> str:
        return (
            f"find {self._to_seal(names)} -perm /077 -printf '%p is not sealed\\n'\n"
            f"find /srv/projects/{self._kept} ! -perm -044 -printf '%p was to be kept open\\n'"
        )
