"""An OpenAI-compatible server on loopback that gives the replies it is told to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import GeneratorType, SimpleNamespace


def _completion(message, finish_reason):
    choice = {"index": 0, "message": {"role": "assistant", **message}}
    return 200, {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [{**choice, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }


def says(text, finish_reason="stop", **more):
    return _completion({"content": text, **more}, finish_reason)


def calls(*commands, **more):
    made = [
        {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(a)}}
        for n, (name, a) in enumerate(commands)
    ]
    return _completion({"content": None, "tool_calls": made, **more}, "tool_calls")


def refuses(status, message, **more):
    return status, {"error": {"message": message, **more}}


def by_turn(*replies):
    """The same replies in every conversation, however many run at once. The last one repeats."""

    def reply(request):
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        return replies[min(turn, len(replies) - 1)]

    return reply


@contextmanager
def scripted_endpoint():
    """Append to `replies`; the last one repeats. What was asked is in `requests` and `headers`.

    A reply is a status, a body and perhaps headers, or a function that gives them for a request.
    A body that is a generator is sent piece by piece.
    """
    endpoint = SimpleNamespace(replies=[], requests=[], keys=[], headers=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path.partition("?")[0] == "/v1/chat/completions"
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = endpoint.replies[min(len(endpoint.requests), len(endpoint.replies) - 1)]
            endpoint.requests.append(request)
            endpoint.keys.append(self.headers["Authorization"])
            endpoint.headers.append({name.lower(): text for name, text in self.headers.items()})
            status, body, *headers = reply(request) if callable(reply) else reply
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            for name, text in (headers[0] if headers else {"Retry-After-Ms": "1"}).items():
                self.send_header(name, text)
            if not isinstance(body, GeneratorType):
                body = [body if isinstance(body, bytes) else json.dumps(body).encode()]
                self.send_header("Content-Length", str(len(body[0])))
            # Some tests kill the client.
            with suppress(ConnectionError):
                self.end_headers()
                for piece in body:
                    self.wfile.write(piece)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        endpoint.url = f"http://127.0.0.1:{server.server_port}/v1"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield endpoint
        finally:
            server.shutdown()
            thread.join()
