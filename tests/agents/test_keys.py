"""Where keys go. Addresses that are not loopback are only chosen here, and never called."""

from contextlib import closing

import httpx
import pytest

from linuxops_env.agents.addresses import is_loopback
from linuxops_env.agents.chat import ChatModel
from linuxops_env.cli.endpoint import DEFAULT_API_BASE_URL, choose
from scripted_endpoint import says, scripted_endpoint

BOTH = {"API_KEY": "key", "HF_TOKEN": "token"}
TOKEN = {"HF_TOKEN": "token"}


@pytest.fixture(autouse=True)
def set_variables(monkeypatch):
    for name in ("API_BASE_URL", "API_KEY", "HF_TOKEN", "OPENAI_BASE_URL", "NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)

    def set_variables(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_variables


@pytest.mark.parametrize(
    ("variables", "url", "by_eval", "by_inference"),
    [
        (BOTH, "", "token", "token"),
        ({"API_KEY": "hf_key"}, "", "hf_key", "hf_key"),
        (BOTH, DEFAULT_API_BASE_URL, "key", "key"),
        (BOTH, "http://gpu.invalid/v1", "key", "key"),
        (TOKEN, "https://router.huggingface.co/groq/v1", "token", "token"),
        (TOKEN, "https://a.aws.endpoints.huggingface.cloud/v1", "token", "token"),
        (TOKEN, "https://gpu.invalid/v1", None, "token"),
        (TOKEN, "http://127.0.0.1:8000/v1", None, "token"),
        (TOKEN, "http://gpu.invalid/v1", None, None),
        (TOKEN, "http://router.huggingface.co/v1", None, None),
        (TOKEN, "https://huggingface.co.gpu.invalid/v1", None, "token"),
        (TOKEN, "https://huggingface.co@gpu.invalid/v1", None, "token"),
        (TOKEN, "http://localhost.gpu.invalid/v1", None, None),
    ],
)
def test_which_key_an_endpoint_gets(set_variables, variables, url, by_eval, by_inference):
    set_variables({**variables, "API_BASE_URL": url})
    assert (choose().key, choose(token_follows_url=True).key) == (by_eval, by_inference)


@pytest.mark.parametrize("variable", ["API_KEY", "OPENAI_API_KEY"])
def test_another_providers_key_is_not_sent_to_the_default_endpoint(set_variables, variable):
    set_variables({variable: "sk-secret"})
    with pytest.raises(ValueError, match=f"{variable} is set, but no endpoint is named"):
        choose(key_variable=None if variable == "API_KEY" else variable)


def ask(url):
    with closing(ChatModel(url, "scripted", "meant-for-it")) as model:
        return model.reply([{"role": "user", "content": "Hello."}], [])


def test_what_is_set_for_openai_goes_only_where_it_was_meant_to(set_variables):
    custom = "X-Gateway: secret\nauthorization: Bearer secret\nUser-Agent: secret"
    ids = {"OPENAI_ORG_ID": "secret-org", "OPENAI_PROJECT_ID": "secret-project"}
    set_variables({"OPENAI_CUSTOM_HEADERS": custom, **ids})
    with scripted_endpoint() as endpoint:
        endpoint.replies.append(says("Hello."))
        ask(endpoint.url)
        set_variables({"OPENAI_BASE_URL": endpoint.url})
        ask(endpoint.url)
    assert "secret" not in str(endpoint.headers[0])
    assert endpoint.headers[1]["openai-organization"] == "secret-org"
    assert endpoint.keys == ["Bearer meant-for-it"] * 2


def test_a_proxy_gets_nothing_that_is_for_this_machine(set_variables):
    with scripted_endpoint() as endpoint, scripted_endpoint() as proxy:
        address = proxy.url.removesuffix("/v1")
        set_variables(dict.fromkeys(("HTTP_PROXY", "http_proxy", "ALL_PROXY"), address))
        endpoint.replies.append(says("Direct."))
        assert ask(endpoint.url).text == "Direct."
    for host in (
        "127.0.0.2",
        "[::1]",
        "[::ffff:127.0.0.1]",
        "0.0.0.0",
        "LocalHost.",
        "a.localhost",
    ):
        assert is_loopback(httpx.URL(f"http://{host}:8000"))
