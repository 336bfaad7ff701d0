import json

import pytest

from linuxops_env.agents.complaints import FailureCause, cause_of, unwanted_fields


def error(message, **more):
    return json.dumps({"error": {"message": message, **more}})


TOO_LONG = {
    "OpenAI": "This model's maximum context length is 8192 tokens. However, you requested 9000.",
    "OpenAI, newer": "Input tokens exceed the configured limit of 272000 tokens.",
    "vLLM": "The decoder prompt (length 21535) is longer than the maximum model length of 16384",
    "vLLM, older": "Prompt length of 5000 is longer than the maximum model length of 4096.",
    "vLLM, oldest": "Input prompt (2083 tokens) is too long and exceeds limit of 2048",
    "vLLM, no room": "max_tokens must be at least 1, got -7584.",
    "vLLM, with a limit": "'max_tokens' or 'max_completion_tokens' is too large: 4096. This "
    "model's maximum context length is 8192 tokens",
    "TGI": "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096.",
    "TGI, input": "Input validation error: `inputs` must have less than 1024 tokens. Given: 2000",
    "SGLang": "Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).",
    "llama.cpp": "the request exceeds the available context size, try increasing it",
    "Bedrock": "ValidationException: Input is too long for requested model.",
    "Bedrock, Llama": "Too many input tokens. Max input tokens: 8192",
    "Bedrock, bytes": "too many total text bytes: 9000123 > 9000000",
    "Anthropic": "prompt is too long: 213462 tokens > 200000 maximum",
    "Anthropic, with a limit": "input length and `max_tokens` exceed context limit: 1 + 2 > 2",
    "Gemini": "The input token count (1196265) exceeds the maximum number of tokens allowed",
    "xAI": "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
    "Groq": "Please reduce the length of the messages or completion.",
    "Copilot": "prompt token count of 9000 exceeds the limit of 8000",
    "Moonshot": "Your request exceeded model token limit: 8192",
    "DashScope": "Range of input length should be [1, 30720]",
    "Zhipu": "Prompt exceeds max length",
}


@pytest.mark.parametrize("status", [400, 422, 500])
def test_each_providers_words_for_a_full_context(status):
    for provider, words in TOO_LONG.items():
        for body in (words, error(words), json.dumps([{"error": words}])):
            assert cause_of(status, body, sent_tools=True) is FailureCause.CONTEXT, provider


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (413, "<html>413 Request Entity Too Large</html>", FailureCause.TOO_LARGE),
        (400, error("Provider error", metadata={"raw": TOO_LONG["Bedrock"]}), FailureCause.CONTEXT),
        (413, error("Request too large for m on tokens per minute (TPM)"), FailureCause.RATE_LIMIT),
        (413, error("Request too large", code="rate_limit_exceeded"), FailureCause.RATE_LIMIT),
        (400, error("Too many tokens, please wait before trying again."), FailureCause.RATE_LIMIT),
        (429, error("You exceeded your quota", code="insufficient_quota"), FailureCause.NO_CREDIT),
        (400, error("Cannot truncate prompt with n_keep (9) >= n_ctx (8)"), FailureCause.CONTEXT),
        (500, error("Context size has been exceeded."), FailureCause.PASSING),
        (503, error("No healthy upstream for m (context window 131072)"), FailureCause.PASSING),
        (500, error("Connection reset. context_window_fallbacks=None"), FailureCause.PASSING),
        (400, error("API key not valid. Please pass a valid API key."), FailureCause.KEY),
        (504, error("context deadline exceeded"), FailureCause.PASSING),
        (
            400,
            error("max_tokens: 99 > 64, which is the maximum of output tokens"),
            FailureCause.OTHER,
        ),
        (400, error("'temperature' does not support 0 with this model."), FailureCause.OTHER),
        (400, error("x/y is not a valid model ID"), FailureCause.MODEL),
        (403, error("m requires moderation. Your input was flagged"), FailureCause.BLOCKED),
        (400, error("The response was filtered", code="content_filter"), FailureCause.BLOCKED),
        (403, "<!DOCTYPE html><title>Attention Required</title>", FailureCause.BLOCKED),
        (403, error("This token lacks the permission to call inference"), FailureCause.KEY),
        (400, error("gemma:2b does not support tools"), FailureCause.NO_TOOLS),
        (404, error("No endpoints found that support tool use."), FailureCause.NO_TOOLS),
        (500, error("tools param requires --jinja flag"), FailureCause.NO_TOOLS),
        (500, error("the tool parser crashed"), FailureCause.PASSING),
        (400, error("invalid value for tools"), FailureCause.PERHAPS_NO_TOOLS),
        # What the model or the request said is not what the endpoint says.
        (
            400,
            error("Failed", code="tool_use_failed", failed_generation="the context window"),
            FailureCause.PASSING,
        ),
        (
            422,
            json.dumps({"detail": [{"msg": "bad", "input": "no tools support"}]}),
            FailureCause.OTHER,
        ),
    ],
)
def test_what_else_an_endpoint_may_mean(status, body, cause):
    assert cause_of(status, body, sent_tools=True) is cause


@pytest.mark.parametrize(
    ("body", "fields"),
    [
        (error("property 'messages.1.assistant.reasoning_content' is unsupported"), 1),
        (json.dumps({"detail": [{"type": "extra_forbidden", "loc": ["reasoning_content"]}]}), 1),
        (error("The reasoning_content in the thinking mode must be passed back"), 0),
        (error("top_k is not supported"), 0),
    ],
)
def test_a_field_is_given_up_only_when_it_is_refused(body, fields):
    assert unwanted_fields(body, {"reasoning_content", "reasoning"}) == set(
        ["reasoning_content"][:fields]
    )
