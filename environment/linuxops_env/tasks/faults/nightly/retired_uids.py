"""A job that gives root the files of uids that are no longer in use."""

from collections.abc import Sequence

from linuxops_env.tasks.faults.nightly.job import NightlyJob
from linuxops_env.tasks.faults.nightly.ranges import is_within, range_around, spot_checks


class RetiredUids(NightlyJob):
    titles = ("custody", "estate-sweep", "id-hygiene", "reclaim")
    columns = "First uid, last uid"
    script = r"""
        # Required by security: restores bring back files of retired ids, and a new account that got
        # such an id would own them.

        rules | while read -r first last; do
            count=$(find /srv /var/lib -uid +$((first - 1)) -uid -$((last + 1)) -print \
                -exec chown -h root:root {} + | wc -l)
            say "ids $first to $last: $count paths taken into custody"
        done
        """

    def set_up(self) -> None:
        self._tried: list[int] = []
        self._listed = set[int]()
        self._restored = f"/srv/restore-{self.names.token(6)}"
        for department, uid in zip(self.departments, (420, 530, 1500), strict=True):
            self.retire_around(uid + self.rng.randint(-20, 20), department.name)

    def retire_around(self, uid: int, topic: str) -> tuple[str, range]:
        uids = range_around(self.rng, uid, [each.uid for each in self.plan.accounts.values()])
        self._listed.update(uids)
        self._tried += spot_checks(self.unseen, uids, uid)
        old = self.rng.choice(("the old file server", "the NIS domain", "the branch office"))
        return self.add_rule(topic, f"{uids[0]} {uids[-1]}", comment=f"From {old}"), uids

    @property
    def _places(self) -> str:
        return f"{self._restored} /var/lib/{self.fresh[:8]}/{self.fresh[8:]}"

    def may_add(self, rule: Sequence[str]) -> bool:
        return is_within(rule, self._listed)

    def work(self, names: Sequence[str]) -> str:
        return f"""
            for place in {self._places}; do
                mkdir -p $place/by-name && cd $place || continue
                for uid in {" ".join(map(str, self._tried))}; do echo > $uid; chown $uid $uid; done
                cd by-name; touch {" ".join(names)}; chown -R {self._tried[0]} .
            done
            """

    def undone(self, names: Sequence[str]) -> str:
        return f"find {self._places} ! -user root -printf 'a file of uid %U was left\\n'"
