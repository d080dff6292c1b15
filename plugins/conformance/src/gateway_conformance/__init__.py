"""conformance: checks LSP traffic against the specification. In the daemon, it watches every connection."""

import weakref
from collections.abc import Callable

import msgspec

from gateway.api import Host, LspFrame, Manifest, Resource, Route, Tool, WebSocketRoute, hookimpl
from gateway_conformance.observer import Observer
from gateway_conformance.options import ignored
from gateway_conformance.tools import get_conformance_findings
from gateway_conformance.web import serving


class Config(msgspec.Struct):
    ignore: list[str] = []


_observers: weakref.WeakKeyDictionary[Host, Observer] = weakref.WeakKeyDictionary()


def _observer(host: Host, config: Config) -> Observer:
    """The one that all hooks of a gateway share."""
    if host not in _observers:
        _observers[host] = Observer(ignored(config.ignore), host.observed)
    return _observers[host]


@hookimpl
def gateway_manifest() -> Manifest:
    return Manifest(api_version=1, config=Config)


@hookimpl
def gateway_lsp_interceptors(host: Host, config: Config) -> list[Callable[[LspFrame], object]]:
    return [_observer(host, config).observe]


@hookimpl
def gateway_tools(host: Host, config: Config) -> list[Tool]:
    return [get_conformance_findings.tool(_observer(host, config))]


@hookimpl
def gateway_resources(host: Host, config: Config) -> list[Resource]:
    observer, about = _observer(host, config), "Where servers and editors have broken the LSP specification."
    uri = "conformance://findings"
    return [Resource(uri, observer.read, "Conformance findings", about, "application/json", watch=observer.watch)]


@hookimpl
def gateway_routes(host: Host, config: Config) -> list[Route | WebSocketRoute]:
    return serving.routes(host, _observer(host, config).listeners, ignored(config.ignore))
