"""How a git command fails."""

FATAL_STATUS = 128
USAGE_STATUS = 129


class GitError(Exception):
    """Ends the command. The text goes to standard error as it is."""

    def __init__(self, text: str, status: int = 1) -> None:
        super().__init__(text)
        self.text, self.status = text, status


class NotModelledError(Exception):
    """Real git would go on from here, and we cannot."""


def fatal(message: str) -> GitError:
    return GitError(f"fatal: {message}", FATAL_STATUS)


def usage(text: str) -> GitError:
    return GitError(f"usage: git {text}", USAGE_STATUS)


def hint(text: str) -> str:
    return "\n".join(f"hint: {line}" for line in text.split("\n"))
