"""A healthy host with no goal, for trying commands."""

from linuxops_env.actions import HOST_COMMANDS
from linuxops_env.host.protocol import HostSource
from linuxops_env.models import TaskInfo
from linuxops_env.reward import at_the_end
from linuxops_env.tasks.base import Scenario, Task, TaskRandom, World
from linuxops_env.tasks.repair.world import RepairWorld, Rubric


def _build(rng: TaskRandom) -> Scenario:
    entropy = rng.randbytes(8)

    def start(hosts: HostSource) -> World:
        return RepairWorld(hosts.open(entropy=entropy), Rubric())

    return Scenario(
        host="host01",
        incident="none",
        ticket="Nothing is broken. This Debian 12 host is yours to try commands on.",
        start=start,
        reward=at_the_end,
    )


TASK = Task(
    TaskInfo(
        task_id="scratch",
        family="scratch",
        difficulty="easy",
        description="A healthy host with ssh, cron, rsyslog and nginx running, and no goal.",
        max_steps=10_000,
    ),
    HOST_COMMANDS,
    _build,
)
