"""A server block that passes requests on: its upstreams, their units, and what those dial."""

import re
from typing import Final, NamedTuple
from urllib.parse import urlsplit

from linuxops_env.agents.solver.case import Case, NoLeadError, Work, listed, substitution
from linuxops_env.agents.solver.checks import running
from linuxops_env.agents.solver.checks.neighbours import check_ports
from linuxops_env.agents.solver.checks.notes import Notes
from linuxops_env.agents.solver.checks.unit_files import correct
from linuxops_env.agents.solver.checks.units import Service, check_service
from linuxops_env.agents.solver.outputs import first

_MOST_ROUNDS: Final = 3
_LOOPBACK: Final = "127.0.0.1"


class _Survey(NamedTuple):
    """`ports` are those on which the units listen now. `suspects` do not answer nginx."""

    ports: dict[str, int]
    suspects: list[str]
    disabled: list[str]


def check(case: Case, url: str, file: str, config: str) -> Work[int]:
    """Gives the number of servers."""
    name, path = (urlsplit(url).hostname or "").partition(".")[0], urlsplit(url).path
    ports = [int(port) for port in re.findall(rf"(?:server |//){_LOOPBACK}:(\d+)", config)]
    if not ports:
        raise NoLeadError("The block passes requests to another host, where I cannot follow.")
    units, notes, examined = (yield from _find_units(case, name, ports)), Notes(), set[str]()
    for _ in range(_MOST_ROUNDS):
        survey = yield from _survey(case, name, units, ports, path)
        if case.is_patched and not examined:
            case.conclude("The ticket warns of repairs by hand, so I will check even what works.")
            yield from check_ports(case, ports)
        todo = [*survey.suspects, *survey.disabled, *units[: case.is_patched and not examined]]
        if not (todo := [unit for unit in todo if unit not in examined]):
            break
        examined.add(todo[0])
        repairs, why = case.repairs, f"I will see the state, messages and unit of {todo[0]}."
        service = yield from check_service(case, todo[0], why, notes)
        notes, others = service.notes, [unit for unit in survey.suspects if unit != todo[0]]
        spare = [port for port in ports if port not in survey.ports.values()]
        if service.port and service.port not in ports and len(spare) == 1:
            yield from _repoint(case, file, spare[0], service.port)
            ports[ports.index(spare[0])] = service.port
        yield from _bring_up(case, service, is_port_checked=case.is_patched)
        if todo[0] in survey.suspects and case.repairs == repairs:
            yield from running.check_process(case, service)
        if idle := [unit for unit in others if unit not in survey.ports]:
            yield from case.mend(
                "The others that are down run the same program, so I will start them too.",
                f"systemctl restart {' '.join(idle)}; sleep 1",
            )
        if not others and {*survey.disabled} <= examined:
            break
    case.ports.update(ports)
    return len(ports)


def _find_units(case: Case, name: str, ports: list[int]) -> Work[list[str]]:
    said = yield from case.run(
        f"nginx passes the requests to port {listed(ports)}. Which units should answer there?",
        f"systemctl list-unit-files '{name}*'",
    )
    if f"{name}@.service" in said:
        case.conclude(f"{name}@.service is a template, so I expect an instance for each port.")
        return [f"{name}@{number}.service" for number in range(1, len(ports) + 1)]
    if f"{name}.service" not in said:
        raise NoLeadError(f"No unit is named after {name}, so I cannot tell what should listen.")
    return [f"{name}.service"]


def _survey(case: Case, name: str, units: list[str], ports: list[int], path: str) -> Work[_Survey]:
    ask = "curl -sS -m 5 -o /dev/null -w '%{url_effective} %{http_code}\\n'"
    targets = ",".join(map(str, ports))
    said = yield from case.run(
        "I will ask behind nginx directly, and see what runs there and what starts at boot.",
        f"for port in {targets.replace(',', ' ')}; do {ask} http://{_LOOPBACK}:$port{path}; done"
        if ports[1:]
        else f"{ask} http://{_LOOPBACK}:{targets}{path}",
        f"ps -eww -o unit:40,args | grep '^{name}[@.]'",
        f"systemctl is-enabled {' '.join(units)}",
    )
    good = {int(port) for port in re.findall(r"(?m):(\d+)\S* 200$", said)}
    found = re.findall(r"(?m)^(\S+\.service) .*--listen[ =][\d.]+:(\d+)", said)
    listening = {unit: int(port) for unit, port in found}
    states = re.findall(r"(?m)^(enabled|disabled|masked|static)$", said)
    suspects = [unit for unit in units if listening.get(unit) not in good]
    case.conclude(
        f"nginx gets no good answer from {listed(suspects)}."
        if suspects
        else "All answers are good."
    )
    disabled = [unit for unit, state in zip(units, states, strict=False) if state == "disabled"]
    return _Survey(listening, suspects, disabled)


def _repoint(case: Case, file: str, old: int, new: int) -> Work[None]:
    yield from case.edit(
        f"The service is set to listen on {new}, but nginx sends its requests to {old}. I will "
        "point nginx at the service.",
        file,
        substitution(f":{old}", f":{new}"),
        "nginx -t && systemctl reload nginx; sleep 1",
    )


def _bring_up(case: Case, service: Service, *, is_port_checked: bool) -> Work[None]:
    for url in (value for value in service.workload.values.values() if "://" in value):
        if (yield from _check_dialled(case, service, url)):
            service = service._replace(is_mended=True)
    if service.unit.state != "active" and service.port and not is_port_checked:
        yield from check_ports(case, [service.port])
    yield from running.check_enabled(case, service.unit)
    yield from running.bring_up(case, service)


def _check_dialled(case: Case, caller: Service, url: str) -> Work[bool]:
    """Gives whether the caller's own settings have been changed."""
    host, port = urlsplit(url).hostname or "", urlsplit(url).port
    said = yield from case.run(
        f"It also dials {url}. I will try that, and see how the name resolves.",
        f"curl -sS -m 5 -w 'status %{{http_code}}\\n' {url}",
        f"grep -nwF {host} /etc/hosts",
    )
    name = f"{host.partition('.')[0]}.service"
    if "status 200" in said and not case.is_patched:
        case.conclude("That answers.")
        return False
    if name not in caller.notes.units:
        raise NoLeadError(f"Nothing says that {host} is on this host, so I cannot follow it.")
    number, _, address = first(r"^(\d+:\S+)\s", said).partition(":")
    if number and address != _LOOPBACK:
        fault = "is commented out" if address[0] == "#" else f"gives it the address {address}"
        why = f"By the README, {name} is on this host, but its line in /etc/hosts {fault}."
        yield from case.edit(why, "/etc/hosts", substitution(address, _LOOPBACK, int(number)))
    why = f"The README says that this is {name}, so I will check that unit."
    service = yield from check_service(case, name, why, caller.notes)
    case.ports.add(service.port)
    if service.address and not service.address.startswith((f"{_LOOPBACK}:", "0.0.0.0:")):
        start = service.unit.all("ExecStart")[-1]
        why = (
            f"It listens on {service.address}, but {host} is {_LOOPBACK}. I will correct the unit."
        )
        right = start.value.replace(service.address, f"{_LOOPBACK}:{service.port}")
        yield from correct(case, service.unit, why, start, right)
        service = service._replace(is_mended=True)
    is_pulled_in = name in caller.unit.words("Wants", "Requires")
    if service.unit.is_disabled and not is_pulled_in:
        yield from case.edit(
            f"No boot starts {name}: it is not enabled, and After= only orders units. I will make "
            f"{caller.unit.name} want it.",
            caller.unit.file,
            rf"/^\[Unit\]/a Wants={name}",
        )
    if service.port and (service.unit.state != "active" or case.is_patched):
        yield from check_ports(case, [service.port])
    if service.unit.state == "inactive" and is_pulled_in and not service.is_mended:
        case.conclude("It has not failed, so something may have stopped it.")
        case.drift.add("stop")
    yield from running.bring_up(case, service)
    if is_misdialled := bool(service.port and service.port != port):
        why = (
            f"{name} listens on {service.port}, but the settings dial {port}. I will correct them."
        )
        path = caller.workload.settings
        yield from case.replace(why, path, f"{host}:{port}", f"{host}:{service.port}")
    return is_misdialled
