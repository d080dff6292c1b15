"""A daemon reads its configuration and plugins once. This tells when a new one would differ."""

import sys

from gateway.daemon import config as configuration
from gateway.daemon import plugins as loading
from gateway.daemon.core import Gateway
from gateway.protocol.errors import UsageError
from gateway.runtime import files


class Outdated:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._stamps: dict[str, int | None] = {}
        self._installed = self._at_start = {(plugin.name, plugin.origin) for plugin in gateway.plugins}

    def reason(self) -> str | None:
        try:
            if configuration.load(self._gateway.options.config) != self._gateway.config:
                return "the configuration has changed"
        except UsageError:
            return "the configuration has changed"
        if not self._stamps or not all(files.unchanged(path, stamp) for path, stamp in self._stamps.items()):
            self._stamps = {path: files.stamp(path) for path in sys.path}
            self._installed = {(plugin.name, plugin.origin) for plugin in loading.discover(None, (), {})}
        return None if self._installed == self._at_start else "the installed plugins have changed"
