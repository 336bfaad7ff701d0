"""The files that a new repository starts with."""

from linuxops_env.host.formats.git.refs import HEADS


def new_repository_files(branch: str, *, bare: bool = False) -> dict[str, str]:
    core = (
        f"[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = {str(bare).lower()}\n"
    )
    return {
        "HEAD": f"ref: {HEADS}{branch}\n",
        "config": core + "\tlogallrefupdates = true\n" * (not bare),
        "description": "Unnamed repository; edit this file 'description' to name the repository.\n",
        "info/exclude": "# git ls-files --others --exclude-from=.git/info/exclude\n",
    }
