"""Episodes and suites in the formats that other tools read."""

import hashlib
import json
from typing import Any, Final

from linuxops_env.agents import prompts
from linuxops_env.agents.completions import Message
from linuxops_env.evaluation import transcripts
from linuxops_env.evaluation.records import Episode, Run
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.models import Observation
from linuxops_env.tasks.base import Task
from linuxops_env.tasks.catalog import Catalog
from linuxops_env.tasks.suites import Instance

ATIF_VERSION: Final = "ATIF-v1.8"
# Of the rows of `chat_row` and `prompt_row`.
ROW_VERSION: Final = 1

Json = dict[str, Any]


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, [], {})}


def _outcome(episode: Episode) -> Json:
    fields = {"task_id", "seed", "repeat", "family", "difficulty", "score", "passed"}
    doubts = _present({"unsupported_in_grading": list(episode.unsupported_in_grading)})
    return {**episode.model_dump(include=fields), "total_reward": episode.total_reward, **doubts}


def _tools(episode: Episode) -> list[Json]:
    return prompts.tools(transcripts.commands_in(episode)) if episode.with_tools else []


def atif(run: Run, episode: Episode) -> Json:
    """Harbor's trajectory format. It has no field for a reward, so that goes in `extra`."""
    steps: list[Json] = [
        {"source": "system", "message": transcripts.system_prompt(episode)},
        {"source": "user", "message": transcripts.turns(episode)[0]["content"]},
    ]
    for message, reply, answers in transcripts.exchanges(episode):
        calls = [
            {
                "tool_call_id": call["id"],
                "function_name": call["function"]["name"],
                "arguments": json.loads(call["function"]["arguments"]),
            }
            for call in message.get("tool_calls", ())
        ]
        results = [
            _present({"source_call_id": answer.get("tool_call_id"), "content": answer["content"]})
            for answer in answers
        ]
        step = {
            "source": "agent",
            "message": message["content"] or "",
            "model_name": reply.model,
            "reasoning_content": reply.reasoning,
            "tool_calls": calls,
            "observation": _present({"results": results}),
            "metrics": _present(reply.model_dump(include={"prompt_tokens", "completion_tokens"})),
        }
        steps.append(_present(step))
    agent = {"name": f"linuxops-env/{run.agent}", "version": run.release, "model_name": run.model}
    totals = {f"total_{k}": episode.tokens(k) for k in ("prompt_tokens", "completion_tokens")}
    rewards = [step.reward for step in episode.steps]
    return {
        "schema_version": ATIF_VERSION,
        "session_id": "{}:{}:{}".format(*episode.key),
        "agent": _present({**agent, "tool_definitions": _tools(episode)}),
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
        "final_metrics": _present({**totals, "total_steps": len(steps)}),
        "extra": {**_outcome(episode), "reward": episode.score, "step_rewards": rewards},
    }


def _names(episode: Episode, *, true_id: bool) -> Json:
    """An id that names the cause gives way to the one that was shown, and a digest to group by."""
    if episode.first is None or episode.first.task_id == episode.task_id:
        return {}
    digest = hashlib.sha256(episode.task_id.encode()).hexdigest()[:12]
    return {"task_id": episode.task_id if true_id else episode.first.task_id, "task_key": digest}


def chat_row(episode: Episode, *, parsed_arguments: bool = False, true_id: bool = False) -> Json:
    """A fine-tuning example, which ends with the assistant's last message."""
    system = {"role": "system", "content": transcripts.system_prompt(episode)}
    messages = [system, *transcripts.turns(episode)]
    while len(messages) > 2 and messages[-1]["role"] != "assistant":
        messages.pop()
    if parsed_arguments:
        messages = [_parsed(message) for message in messages]
    metadata = {"version": ROW_VERSION, **_outcome(episode), **_names(episode, true_id=true_id)}
    return _present({"messages": messages, "tools": _tools(episode), "metadata": metadata})


def _parsed(message: Message) -> Message:
    """The chat templates of Transformers take arguments as objects, and no null content."""
    calls = [
        {**c, "function": {**c["function"], "arguments": json.loads(c["function"]["arguments"])}}
        for c in message.get("tool_calls", ())
    ]
    return {**message, **_present({"tool_calls": calls}), "content": message["content"] or ""}


def _first_observation(task: Task, seed: int) -> Observation:
    """The blind view shows nothing of the host, which takes far longer to start than to plan."""
    if task.view == "guided":
        with LinuxOpsEnv(task.info.task_id, catalog=Catalog([task])) as env:
            return env.reset(seed=seed).observation
    scenario = task.scenario(seed)
    return Observation(
        host=scenario.host,
        incident=scenario.incident,
        task_id=scenario.shown_id or task.info.task_id,
        description=scenario.shown_description or task.info.description,
        message=scenario.ticket,
        steps_remaining=task.info.max_steps,
        step_count=0,
        done=False,
    )


def prompt_row(instance: Instance, catalog: Catalog) -> Json:
    """Only `prompt` and `tools` are for the model: `task_id` can name the fault."""
    task = catalog.get(instance.task_id)
    first = _first_observation(task, instance.seed)
    return {
        "version": ROW_VERSION,
        "prompt": [
            {"role": "system", "content": prompts.system_prompt(task.commands, with_tools=True)},
            {"role": "user", "content": prompts.briefing(first)},
        ],
        "tools": prompts.tools(task.commands),
        **instance.model_dump(),
        **task.info.model_dump(include={"family", "difficulty", "max_steps"}),
    }
