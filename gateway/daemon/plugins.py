"""Finding and loading plugins. Only selected ones are imported; a faulty one is named, and the rest go on."""

import difflib
import inspect
import logging
from collections.abc import Mapping, Sequence
from importlib import metadata
from typing import Any, Final

import msgspec
import pluggy

from gateway.api.hooks import API_VERSION, Hooks, Manifest
from gateway.daemon.config import typed
from gateway.protocol.errors import GatewayError, UsageError

log = logging.getLogger(__name__)

_GROUPS: Final = {"gateway.plugins": True, "gateway.opt_in_plugins": False}


class Plugin(msgspec.Struct):
    name: str
    module: str
    origin: str = ""
    """The distribution that declares it."""
    selected: bool = True
    failure: str = ""
    manifest: Manifest = Manifest()
    config: Any = None
    hooks: pluggy.PluginManager | None = None

    @property
    def state(self) -> str:
        return "failed" if self.failure else "on" if self.selected else "off"

    def fail(self, error: BaseException) -> None:
        self.failure = str(error) if isinstance(error, GatewayError) else f"{type(error).__name__}: {error}"
        log.error("plugin %s is withdrawn: %s", self.name, self.failure)
        log.debug("its traceback", exc_info=error)

    def call(self, hook: str, host: object = None) -> list[Any]:
        """What the plugin's implementations of a hook return."""
        assert self.hooks is not None
        results: list[Any] = getattr(self.hooks.hook, hook)(host=host, config=self.config)
        return results

    def contributions(self, hook: str, host: object) -> list[Any]:
        return [item for items in self.call(hook, host) for item in items]


def discover(wanted: Sequence[str] | None, optional: Sequence[str], given: Mapping[str, object]) -> list[Plugin]:
    """All that are installed, and the `given` ones."""
    found = {name: Plugin(name, getattr(module, "__name__", name)) for name, module in given.items()}
    entry_points = metadata.entry_points()
    for group, by_default in _GROUPS.items():
        for entry in entry_points.select(group=group):
            selected = entry.name in optional or (by_default if wanted is None else entry.name in wanted)
            plugin = found.setdefault(entry.name, Plugin(entry.name, entry.value, _origin(entry), selected))
            if plugin.module != entry.value and entry.name not in given:
                clash = Plugin(entry.name, entry.value, _origin(entry), selected)
                clash.failure = f"its name is taken by {plugin.module} of {plugin.origin}"
                found[f"{entry.name} {entry.value}"] = clash
    for name in wanted or ():
        if name not in found:
            raise UsageError(_unknown(name, list(found)))
    return sorted(found.values(), key=lambda plugin: plugin.name)


def _origin(entry: metadata.EntryPoint) -> str:
    path = getattr(entry.dist, "_path", None)  # The folder's name says as much as its METADATA, which is slow to parse.
    return path.stem if path else ""


def _unknown(name: str, known: list[str]) -> str:
    near = difflib.get_close_matches(name, known, 1)
    return f"unknown plugin {name}; " + (f"did you mean {near[0]}?" if near else f"installed are: {', '.join(known)}")


def load(plugins: list[Plugin], given: Mapping[str, object], sections: Mapping[str, Mapping[str, Any]]) -> None:
    """Import the selected plugins and check their sections of the configuration."""
    names = [plugin.name for plugin in plugins]
    for name in sections:
        if name not in names:
            raise UsageError(f"[plugin.{name}]: {_unknown(name, names)}")
    for plugin in plugins:
        if plugin.state != "on":
            continue
        try:
            _register(plugin, given.get(plugin.name) or metadata.EntryPoint(plugin.name, plugin.module, "").load())
        except (Exception, SystemExit) as error:
            plugin.fail(error)
            continue
        section = dict(sections.get(plugin.name, {}))
        if plugin.manifest.config:
            plugin.config = typed(section, plugin.manifest.config, f"plugin.{plugin.name}.")
        elif section:
            raise UsageError(f"unknown key plugin.{plugin.name}.{next(iter(section))}; this plugin has no settings")


def _register(plugin: Plugin, module: object) -> None:
    hooks = pluggy.PluginManager("gateway")
    hooks.add_hookspecs(Hooks)
    hooks.register(module, plugin.name)
    known = [name for name in vars(Hooks) if name.startswith("gateway_")]
    callers = hooks.get_hookcallers(module) or []
    for caller in callers:
        if caller.name not in known:
            near = difflib.get_close_matches(caller.name, known, 1, 0)
            raise GatewayError(f"there is no hook {caller.name}; did you mean {near[0]}?")
        if any(inspect.iscoroutinefunction(each.function) for each in caller.get_hookimpls()):
            raise GatewayError(f"the hook {caller.name} is async: make it a plain function that returns the async work")
    if unmarked := [name for name in known if hasattr(module, name) and all(name != each.name for each in callers)]:
        raise GatewayError(f"the hook {unmarked[0]} lacks @hookimpl")
    plugin.hooks = hooks
    plugin.manifest = next(iter(plugin.call("gateway_manifest")), plugin.manifest)
    if plugin.manifest.api_version != API_VERSION:
        raise GatewayError(f"it wants API version {plugin.manifest.api_version}, and this gateway has {API_VERSION}")
