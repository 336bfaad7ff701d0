"""Why a reply ended. Each provider has words of its own for `finish_reason`."""

from typing import Final

_OUT_OF_CONTEXT: Final = {"model_length", "model_context_window_exceeded"}
_CUT_OFF: Final = {"length", "max_tokens", *_OUT_OF_CONTEXT}
_FILTERED: Final = {
    *("content_filter", "content_filtered", "guardrail_intervened", "refusal", "sensitive"),
    *("safety", "prohibited_content", "recitation", "blocklist", "spii"),
}
_FAULTS: Final = {
    *("error", "abort", "network_error", "insufficient_system_resource"),
    *("malformed_function_call", "unexpected_tool_call"),
}


def _words(finish_reason: str | None) -> list[str]:
    """Gemini puts its own reason after a colon."""
    return (finish_reason or "").lower().replace(":", " ").split()


def is_cut_off(finish_reason: str | None) -> bool:
    return not _CUT_OFF.isdisjoint(_words(finish_reason))


def is_out_of_context(finish_reason: str | None) -> bool:
    return not _OUT_OF_CONTEXT.isdisjoint(_words(finish_reason))


def is_filtered(finish_reason: str | None) -> bool:
    return not _FILTERED.isdisjoint(_words(finish_reason))


def is_fault(finish_reason: str | None) -> bool:
    return not _FAULTS.isdisjoint(_words(finish_reason))
