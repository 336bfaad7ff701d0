"""cron refuses the job's file, for its name, its mode, its owner or its missing final newline."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Backup
from linuxops_env.tasks.faults.remedies import Remedies


def inject(backup: Backup) -> Remedies:
    plan, path = backup.plan, backup.crontab
    good = plan.text(path)
    flaw = backup.rng.choice(("name", "mode", "owner", "newline"))
    if flaw == "name":
        plan.move(path, path + backup.rng.choice((".cron", ".conf", ".new")))
    elif flaw == "newline":
        plan.change(path, content=good.rstrip("\n"))
    else:
        plan.change(path, **({"mode": 0o664} if flaw == "mode" else {"owner": backup.own}))
    personal = good.replace(f" {backup.job} /", " /")
    return Remedies(
        {"the user's own crontab": f"rm $TAB; crontab -u $JOB - <<'END'\n{personal}END"},
        {"root's crontab": f"crontab - <<'END'\n{personal}END"},
    )


FAULT = Fault(
    "cron-file-ignored",
    "jobs",
    "medium",
    Backup,
    inject,
    find="""
        find $TAB -name '*.*' -o -perm /022 -o ! -user root | grep . || tail -c 1 $TAB | grep .
        """,
    fix=r"""
        text=$(cat $TAB); rm $TAB; TAB=/etc/cron.d/$JOB; printf '%s\n' "$text" > $TAB
        """,
    touches="line",
)
