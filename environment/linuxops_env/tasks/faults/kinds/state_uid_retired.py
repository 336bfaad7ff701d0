"""The service's uid lies in a retired range, whose files a nightly job gives to root."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.nightly import RetiredUids
from linuxops_env.tasks.faults.nightly.ranges import covering, leave_out
from linuxops_env.tasks.faults.parts import Api
from linuxops_env.tasks.faults.remedies import Remedies


def inject(api: Api) -> Remedies:
    job, uid = RetiredUids.beside(api), api.plan.accounts[api.app].uid
    rules, uids = job.retire_around(uid, api.rng.choice(job.departments).name)
    return job.remedies(
        api,
        f"chown -R {api.app}: {api.state}",
        {
            "spare ids that are in use": f"sed -i 's/ -print / -nouser&/' {job.program}",
            "another uid": f"systemctl stop $APP {api.store}; usermod -u 990 $APP",
        },
        {"drop the whole range": f"sed -i '/^{uids[0]} /d' {rules}"} if len(uids) > 1 else {},
    )


FAULT = Fault(
    "state-uid-retired",
    "accounts",
    "hard",
    Api,
    inject,
    find=RetiredUids.located(f"uid=$(id -u $APP); {covering('uid')}"),
    fix=RetiredUids.located(f"uid=$(id -u $APP){leave_out('uid')}chown -R $APP: /var/lib/$APP"),
    touches="state",
    has_stopgap=True,
    nightly=RetiredUids,
)
