"""What the git transcripts cannot show: refusals, limits, and exchange with other readers."""

import base64
import io

import pytest
from dulwich import porcelain
from dulwich.object_format import SHA1
from dulwich.objects import Blob
from dulwich.pack import PackData, write_pack_objects
from dulwich.repo import Repo

START = """git init -q -b main; git config user.name A; git config user.email a@b.c
mkdir d; seq 50 > d/a; ln -s d/a link; git add .; git commit -qm one
"""


@pytest.mark.parametrize(
    "script",
    [
        "git rebase main",
        "git log --word-diff",
        "git log --color=always",
        "git log --format=%G?",
        "git clone https://example.com/r.git",
        "git config core.autocrlf true; git status",
        "git init -q inner; git add .",
        "git add -p",
    ],
)
def test_what_is_not_modelled_fails_loudly(host, script):
    done = host.bash(START + script)
    assert (done.exit_code, done.stdout) == (2, "")
    assert done.unsupported


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        ("echo junk > .git/index", "index file smaller than expected"),
        ("for f in .git/objects/??/*; do echo junk > $f; done", "is corrupt"),
        ("git gc -q; truncate -s 40 .git/objects/pack/*.idx", "bad object"),
    ],
)
def test_a_damaged_repository_is_an_ordinary_failure(host, damage, complaint):
    done = host.bash(f"{START}{damage}; git status")
    assert (done.exit_code, done.unsupported) == (128, ())
    assert complaint in done.stderr


def test_dates_come_from_the_virtual_clock(sh):
    script = (
        "sleep 3d; git log --format=%ar; git log --since=2.days --oneline; git log --format=%as"
    )
    assert sh(START + script) == "3 days ago\n2025-06-10\n"


def test_a_runaway_alias_is_stopped(host):
    done = host.bash(START + "git config alias.again '!git again'; git again")
    assert done.exit_code == 137


@pytest.mark.parametrize("finish", ["true", "git gc -q"])
def test_dulwich_reads_the_repository(host, sh, tmp_path, finish):
    head = sh(f"{START}git tag -am note v1; {finish}; git rev-parse HEAD").strip()
    for path in sh("find .git d -type f").split():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(host.read(f"/tmp/w/{path}"))
    with Repo(str(tmp_path)) as repo:
        assert list(porcelain.fsck(repo)) == []
        assert repo.get_peeled(b"refs/tags/v1") == repo.head() == head.encode()
        assert repo.open_index().commit(repo.object_store) == repo[repo.head()].tree


def test_a_pack_with_deltas_is_read(sh, tmp_path):
    text = "".join(f"line {number}\n" for number in range(200))
    blobs = [Blob.from_string(f"{text}{'end' * count}\n".encode()) for count in range(1, 4)]
    pack = io.BytesIO()
    write_pack_objects(pack.write, blobs, deltify=True, object_format=SHA1)
    (tmp_path / "p.pack").write_bytes(pack.getvalue())
    with PackData(tmp_path / "p.pack", object_format=SHA1) as data:
        assert sum(entry.delta_base is not None for entry in data.iter_unpacked()) == 2
        data.create_index_v2(str(tmp_path / "p.idx"))
    sh(START)
    for name in ("p.pack", "p.idx"):
        encoded = base64.b64encode((tmp_path / name).read_bytes()).decode()
        sh(f"echo {encoded} | base64 -d > .git/objects/pack/{name}")
    assert [sh(f"git show {blob.id.decode()}").encode() for blob in blobs] == [
        b.data for b in blobs
    ]
