"""Why a reply ended. Each provider has words of its own for `finish_reason`."""

from typing import Final

_CUT_OFF: Final = {"length", "max_tokens", "model_length", "model_context_window_exceeded"}
_FILTERED: Final = {
    *("content_filter", "content_filtered", "guardrail_intervened", "refusal", "sensitive"),
    *("safety", "prohibited_content", "recitation", "blocklist", "spii"),
}
_FAULTS: Final = {"error", "abort", "network_error", "insufficient_system_resource"}


def _word(finish_reason: str | None) -> str:
    """Gemini puts its own reason after a colon."""
    return (finish_reason or "").partition(":")[0].lower()


def is_cut_off(finish_reason: str | None) -> bool:
    return _word(finish_reason) in _CUT_OFF


def is_filtered(finish_reason: str | None) -> bool:
    return _word(finish_reason) in _FILTERED


def is_fault(finish_reason: str | None) -> bool:
    return _word(finish_reason) in _FAULTS
