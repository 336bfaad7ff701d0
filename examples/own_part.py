"""A part of your own, and every fault that its needs allow."""

from linuxops_env.tasks.faults import faults_of, need, needs
from linuxops_env.tasks.faults.parts import Part


class Rates(Part):
    symptom = "rate_unavailable"
    goal = "the account can look up the rate"
    complaints = ("`{command}` no longer prints the day's rate when {account} runs it.",)
    rules = ("The rates are for that account to read, and for nobody to change.",)

    def __init__(self, plan, names, layout):
        super().__init__(plan, names, layout)
        self.short, rate = names.take("app"), names.token()
        self.title, self.account = f"the {self.short} rates", self.add_account(self.short)
        owner = f"root:{self.account}"
        self.directory = plan.directory(self.place(layout.data, self.short), 0o750, owner)
        self.rates = plan.file(f"{self.directory}/rate", f"{rate}\n", 0o640, owner, role="data")
        script = f"#!/bin/bash\n# Prints the day's rate.\ncat {self.rates}\n"
        self.command = plan.file(self.program(self.short, "bin"), script, 0o755, role="fixed")
        said = f"$(runuser -u {self.account} -- {self.command} 2>&1)"
        self.test = f'[ "{said}" = {rate} ] || echo the rate is not printed'

    @need()
    def reads_rates(self) -> needs.Reads:
        return needs.Reads([self.rates], self.account, [self.directory])

    @need(but="closed-directory")
    def runs_command(self) -> needs.Runs:
        return needs.Runs([self.command], self.account)


FAULTS = list(faults_of(Rates))
