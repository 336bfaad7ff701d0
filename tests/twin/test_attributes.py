"""Both back ends report a change to any one attribute of a file, and describe it alike."""

import pytest

from linuxops_env.host.backends import Platform

EDITS = {
    "acl": "setfacl -m u:nobody:r acl",
    "mask": "setfacl -m m::- mask",
    "default": "setfacl -d -m u:nobody:r default",
    "owner": "chown nobody owner",
    "group": "chgrp adm group",
    "setuid": "chmod u+s setuid",
    "link": "ln -sfn group link",
    "content": "echo two > content; touch -r same content",
}
SET_UP = """
    mkdir -p /srv/t/default; cd /srv/t; echo one | tee acl mask owner group setuid content same
    setfacl -m u:nobody:r mask; ln -s owner link
    """


def changed(host):
    host.script(SET_UP)
    host.checkpoint()
    assert host.script("; ".join([*EDITS.values(), "touch same"]), cwd="/srv/t").stderr == ""
    found = (change for change in host.changes() if change.path.startswith("/srv/t/"))
    return {change.path.removeprefix("/srv/t/"): change.after.attributes for change in found}


def test_each_attribute_counts_on_both(real):
    simulated = Platform("sim").open()
    expected = changed(simulated)
    simulated.close()
    assert expected.keys() == EDITS.keys()
    assert changed(real) == expected


def test_a_write_that_the_host_refuses_fails_alike_on_both(real):
    for host in (Platform("sim").open(), real):
        host.script("mkdir -p /srv/taken")
        with pytest.raises(IsADirectoryError, match="/srv/taken"):
            host.write("/srv/taken", "text")
