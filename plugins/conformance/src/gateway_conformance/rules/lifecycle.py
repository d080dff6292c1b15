"""Rules about the order of `initialize`, `initialized`, `shutdown` and `exit`, and about how a session ends."""

from typing import Final

from gateway_conformance.engine.session import Message, dig
from gateway_conformance.rule import Fault, Faults, error, warning
from gateway_conformance.rules.requests import outcome
from gateway_conformance.spec.shapes import shown

_CALLS: Final = ("request", "notification")
_OUTCOMES: Final = ("response", "timeout event", "died event")
_ALLOWED_EARLY: Final = ("window/showMessage", "window/logMessage", "telemetry/event", "window/showMessageRequest")


@error("initialize", *_CALLS)
def message_before_initialize(m: Message) -> Faults:
    """The client sends something before `initialize`.

    `initialize` comes first. Only `exit` may come without it.
    """
    if m.session.hello is None and m.sender == "client" and m.method not in ("initialize", "exit"):
        yield Fault(f"{m.method} is sent before initialize", m.body, "method")


@error("initialize", *_CALLS)
def message_during_initialize(m: Message) -> Faults:
    """The client sends something before `initialize` is answered.

    Until then it knows neither the capabilities nor the position encoding, and must wait.
    """
    session = m.session
    if (
        not session.ready
        and m.sender == "client"
        and session.hello is not None
        and "server" not in session.unread
        and m.method not in ("initialize", "exit")
    ):
        yield Fault(f"{m.method} is sent before the response to initialize", m.body, "method")


@error("initialize", *_CALLS)
def server_message_too_early(m: Message) -> Faults:
    """The server sends something before it has answered `initialize`.

    Until then it may only show or log a message, send telemetry, and report progress on the request's own token.
    """
    if m.session.ready or m.sender == "client" or m.method in _ALLOWED_EARLY or "server" in m.session.unread:
        return
    token = dig(m.session.hello, "workDoneToken")
    if m.method != "$/progress" or token is None or dig(m.params, "token") != token:
        yield Fault(f"{m.method} is sent before the response to initialize", m.body, "method")


@error("initialize", "initialize any")
def initialize_repeated(m: Message) -> Faults:
    """`initialize` is sent twice.

    It is sent once, unless the first one failed.
    """
    if m.kind == "request" and m.session.hello is not None:
        yield Fault("initialize was already sent", m.body, "method")


@warning("initialize", *_OUTCOMES)
def request_before_initialize_served(m: Message) -> Faults:
    """A request that came before `initialize` is not refused with ServerNotInitialized.

    The server should answer it with the error -32002.
    """
    if m.request and m.request.early and m.sender == "server" and m.error_code != -32002:
        yield Fault(f"{m.method} before initialize is answered with {outcome(m)}, not the error -32002", m.body)


@warning("initialized", *_CALLS)
def initialized_missing(m: Message) -> Faults:
    """The client goes on without `initialized`.

    It comes right after the response to `initialize`. Many servers start their work only then.
    """
    session = m.session
    if (
        not session.initialized
        and session.ready
        and m.sender == "client"
        and "client" not in session.unread
        and m.method not in ("initialize", "initialized", "shutdown", "exit")
    ):
        yield Fault(f"{m.method} is sent before initialized", m.body, "method")


@error("initialized", "initialized any")
def initialized_repeated(m: Message) -> Faults:
    """`initialized` is sent twice.

    It may be sent only once.
    """
    if m.kind != "response" and m.session.initialized:
        yield Fault("initialized was already sent", m.body, "method")


@warning("logTrace", "$/logTrace")
def trace_while_off(m: Message) -> Faults:
    """The server sends `$/logTrace` although tracing is off.

    Tracing is off until `initialize` or `$/setTrace` turns it on. Other logs go through `window/logMessage`.
    """
    if m.session.trace == "off":
        yield Fault("the client never turned tracing on", m.body, "method")


@error("shutdown", *_CALLS)
def message_after_shutdown(m: Message) -> Faults:
    """The client sends something other than `exit` after `shutdown`.

    That includes cancellations, and requests from a timer that was still running. It may still answer the server.
    """
    if m.session.shutdown and m.sender == "client" and (m.method != "exit" or m.session.exited):
        yield Fault(f"{m.method} is sent after shutdown", m.body, "method")


@warning("shutdown", *_OUTCOMES)
def request_after_shutdown_served(m: Message) -> Faults:
    """A request that came after `shutdown` is not refused with InvalidRequest.

    The server should answer it with the error -32600.
    """
    if m.request and m.request.late and m.sender == "server" and m.error_code != -32600:
        yield Fault(f"{m.method} after shutdown is answered with {outcome(m)}, not the error -32600", m.body)


@warning("shutdown", "response")
def shutdown_refused(m: Message) -> Faults:
    """A well-formed `shutdown` fails.

    The error is for an exception while shutting down. The client can do nothing about it but kill the server.
    """
    if m.method == "shutdown" and m.request is m.session.shutdown and m.params is None and m.error_code is not None:
        yield Fault(f"shutdown is answered with {outcome(m)}", m.body, "error")


@warning("exit", "exit any")
def exit_without_shutdown(m: Message) -> Faults:
    """`exit` comes without `shutdown`.

    The server had no chance to finish its work, and will report a failure.
    """
    if m.kind != "response" and m.session.ready and m.session.shutdown is None and not m.session.exited:
        yield Fault("exit is sent without shutdown", m.body, "method")


@warning("shutdown", "exit any")
def exit_before_shutdown_response(m: Message) -> Faults:
    """`exit` comes before `shutdown` is answered.

    The client should wait for the response, or the server may end in the middle of saving its state.
    """
    session = m.session
    if (
        m.kind != "response"
        and session.shutdown
        and not session.shut_down
        and not session.exited
        and m.entry.t - session.shutdown.t < 1  # After that, the client has waited and given up.
    ):
        yield Fault("exit is sent before the response to shutdown", m.body, "method")


@warning("exit", "end")
def exit_code(m: Message) -> Faults:
    """The server's exit code does not say how the session ended.

    After `exit` it should be 0 if `shutdown` came first, and otherwise 1.
    """
    session, code = m.session, m.entry.details.get("code")
    if session.exited and m.entry.event == "server-exit" and type(code) is int:
        orderly = session.exit_was_orderly
        refused = session.shutdown is not None and not session.shut_down
        if code != (0 if orderly else 1) and not refused:
            yield Fault(f"the exit code is {code} after exit {'with' if orderly else 'without'} shutdown")


@error("exit", "timeout event")
def exit_ignored(m: Message) -> Faults:
    """The server keeps running after `exit`.

    The notification asks it to end its process. One that waits for its input to close is left behind by some editors.
    """
    if m.session.exited and "id" not in m.entry.details:
        yield Fault("the process is still running after exit")


@warning("lifeCycleMessages", "end")
def no_shutdown(m: Message) -> Faults:
    """The client ends the session without `shutdown`.

    The server is killed, or loses its input, with no chance to finish its work.
    """
    session = m.session
    if m.entry.event in ("client-eof", "signal") and session.ready and not (session.shutdown or session.exited):
        yield Fault("the client left without shutdown or exit", side="client")


@warning("shutdown", "end")
def no_exit(m: Message) -> Faults:
    """`shutdown` is never followed by `exit`.

    The client quit or killed the server without waiting. A server that only ends at `exit` is left behind.
    """
    if m.entry.event in ("client-eof", "signal") and m.session.shutdown and not m.session.exited:
        yield Fault("the client left after shutdown without exit", side="client")


@warning("lifeCycleMessages", "end")
def server_exit_unasked(m: Message) -> Faults:
    """The server ends without having been sent `exit`.

    The client decides when a server ends; even after `shutdown` it waits for `exit`. This is usually a crash.
    """
    pending = m.session.pending["client"].values()
    if m.entry.event == "server-exit" and not m.session.exited and not any(call.given_up for call in pending):
        code = shown(m.entry.details.get("code"))
        yield Fault(f"the server ended with code {code} and {len(pending)} requests unanswered")


@error("requestMessage", "died event")
def server_died(m: Message) -> Faults:
    """The server ends, or closes its output, instead of answering a request of `test`.

    Every request gets a response. One that cannot be served gets an error.
    """
    if (call := m.request) and not (call.early or call.late or call.given_up):
        yield Fault(f"before it answered {call.method}, the server {m.entry.details.get('how', 'ended')}")
