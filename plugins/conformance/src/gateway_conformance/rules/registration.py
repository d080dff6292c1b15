"""Rules about registering capabilities while the session runs."""

from typing import Final

from gateway_conformance.engine.session import Message, Session, dig, is_on
from gateway_conformance.rule import Fault, Faults, error, warning
from gateway_conformance.rules.capabilities import declares, server_capability
from gateway_conformance.spec.shapes import shown

_REGISTER: Final = "client/registerCapability"
_UNREGISTER: Final = "client/unregisterCapability"


def opt_in(session: Session, registered: str) -> str:
    """The path of the `dynamicRegistration` that allows a method to be registered; empty if there is none."""
    if registered == "notebookDocument/sync":
        return "notebookDocument.synchronization.dynamicRegistration"
    if (spec := session.model.registered(registered)) and spec.client:
        return ".".join([*spec.client.split(".")[:2], "dynamicRegistration"])
    return ""


@warning("client_registerCapability", _REGISTER, most=10)
def registration_undeclared(m: Message) -> Faults:
    """The server registers a method for which the client did not declare `dynamicRegistration`.

    Clients opt in feature by feature. One that has not may ignore the registration or fail it.
    """
    for registration in m.params["registrations"]:
        if (path := opt_in(m.session, registration["method"])) and m.session.lacks(path):
            yield Fault(f"the client did not declare `{path}`", registration, "method")


@warning("client_registerCapability", _REGISTER)
def registration_id_in_use(m: Message) -> Faults:
    """A registration has the id and method of one that is still in force.

    The id is how it is unregistered. Some clients replace the first, and some keep both for good.
    """
    seen = set()
    for registration in m.params["registrations"]:
        id, method = registration["id"], registration["method"]
        if (id, method) in seen or method in m.session.registrations.get(id, ()):
            yield Fault(f"the id {shown(id)} is already registered for {method}", registration, "id")
        seen.add((id, method))


@error("client_registerCapability", _REGISTER)
def registered_statically_too(m: Message) -> Faults:
    """A capability from the result of `initialize` is registered again for the same documents.

    A server does one or the other, or the client asks twice and shows everything twice. A registration with a selector
    of its own is taken to be for other documents.
    """
    session = m.session
    for registration in m.params["registrations"]:
        method, selector = registration["method"], dig(registration, "registerOptions.documentSelector")
        if method.startswith("textDocument/") and method in session.model.methods:
            path = server_capability(session, method)
            static = dig(session.server, path)
            identifier = dig(registration, "registerOptions.identifier")
            same = selector == dig(static, "documentSelector") and identifier == dig(static, "identifier")
            is_withdrawn = dig(static, "id") is not None and method in session.withdrawn
            if path and same and is_on(static) and declares(session, method) and not is_withdrawn:
                yield Fault(f"`{path}` was already declared in the result of initialize", registration, "method")


@warning("client_unregisterCapability", _UNREGISTER)
def unregistration_unknown(m: Message) -> Faults:
    """The server unregisters an id that is not registered.

    The capability that it meant stays in force. An id from the result of `initialize` counts as registered.
    """
    session = m.session
    static = [dig(capability, "id") for capability in (session.server or {}).values()]
    static.append(dig(session.server, "workspace.workspaceFolders.changeNotifications"))
    for entry in m.params["unregisterations"]:
        known = entry["id"] in session.registrations or entry["id"] in static
        if not (known or session.registrations.overflowed or session.unread):
            yield Fault(f"the id {shown(entry['id'])} is not registered", entry, "id")


@error("client_unregisterCapability", _UNREGISTER)
def unregistration_method_differs(m: Message) -> Faults:
    """An unregistration names another method than its registration did.

    Clients look it up by method first, and then do not find the id.
    """
    for entry in m.params["unregisterations"]:
        if (first := m.session.registrations.get(entry["id"])) and entry["method"] not in first:
            yield Fault(f"the id {shown(entry['id'])} was registered for {min(first)}", entry, "method")


@warning("workspace_didChangeWatchedFiles", "FileSystemWatcher")
def undeclared_relative_pattern(m: Message) -> Faults:
    """A watcher has a relative pattern although the client did not declare `relativePatternSupport`.

    The client expects a string, and will watch nothing.
    """
    path = "workspace.didChangeWatchedFiles.relativePatternSupport"
    for watcher in m.each("FileSystemWatcher"):
        if type(watcher["globPattern"]) is dict and m.session.lacks(path):
            yield Fault(f"the client did not declare `{path}`", watcher, "globPattern")


@warning("workspace_didChangeWatchedFiles", "FileSystemWatcher")
def watch_kind_invalid(m: Message) -> Faults:
    """A watcher's `kind` has a bit that means nothing.

    It is a sum of 1 (create), 2 (change) and 4 (delete).
    """
    for watcher in m.each("FileSystemWatcher"):
        if watcher.get("kind", 7) > 7:
            yield Fault(f"the kind is {watcher['kind']}", watcher, "kind")
