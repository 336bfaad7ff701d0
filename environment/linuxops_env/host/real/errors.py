"""Why the real back end did not do what was asked."""


class UnavailableError(ValueError):
    """This machine cannot run the real back end as asked. The message says what it lacks."""

    def __init__(self, message: str, *, remedy: str = "") -> None:
        super().__init__(message)
        self.remedy = remedy


class GuestError(RuntimeError):
    """The guest or its supervisor failed: a fault of ours, never the agent's score."""
