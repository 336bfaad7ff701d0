"""A simulated Debian host in which agents learn, and are tested on, operating Linux.

The names exported here are the public Python API. Other modules are internal unless the
manual names them.
"""

from linuxops_env._version import __version__
from linuxops_env.agents.own_episode import AgentEpisode
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.models import (
    Action,
    EpisodeError,
    Grade,
    Observation,
    State,
    StepResult,
    TaskInfo,
    UnknownTaskError,
)
from linuxops_env.tasks.catalog import load_catalog
from linuxops_env.tasks.suites import load_suite

__all__ = [
    "Action",
    "AgentEpisode",
    "EpisodeError",
    "Grade",
    "LinuxOpsEnv",
    "Observation",
    "State",
    "StepResult",
    "TaskInfo",
    "UnknownTaskError",
    "__version__",
    "load_catalog",
    "load_suite",
]
