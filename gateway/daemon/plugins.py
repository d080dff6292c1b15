"""Finding and loading plugins. Only selected ones are imported; a faulty one is named, and the rest go on."""

import difflib
import inspect
import logging
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import metadata
from typing import Any, Final

import msgspec
import pluggy

from gateway.api.hooks import API_VERSION, Hooks, Manifest
from gateway.daemon.config import typed
from gateway.protocol.errors import GatewayError, UsageError

log = logging.getLogger(__name__)

_GROUPS: Final = {"gateway.plugins": True, "gateway.opt_in_plugins": False}
_HOOKS: Final = [name for name in vars(Hooks) if name.startswith("gateway_")]
_OURS: Final = "lsp_mcp_gateway"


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
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if f"/{self.module.partition('.')[0]}" in frame.filename]
        if own and not isinstance(error, GatewayError):
            self.failure += f" ({own[-1].filename}, line {own[-1].lineno})"
        log.error("plugin %s is withdrawn: %s", self.name, self.failure)
        log.debug("its traceback", exc_info=error)

    def call(self, hook: str, host: object = None) -> list[Any]:
        """What the plugin's implementations of a hook return."""
        assert self.hooks is not None
        results: list[Any] = getattr(self.hooks.hook, hook)(host=host, config=self.config)
        return results

    def contributions(self, hook: str, host: object) -> list[Any]:
        results = self.call(hook, host)
        for result in results:
            if not isinstance(result, Iterable) or isinstance(result, str | Mapping):
                raise GatewayError(f"the hook {hook} must return a list, not {type(result).__name__}")
        return [item for items in results for item in items]


def discover(wanted: Sequence[str] | None, optional: Sequence[str], given: Mapping[str, object]) -> list[Plugin]:
    """All installed plugins, and the `given` ones. Of two that want one name, the earlier gets it."""
    found = {name: Plugin(name, getattr(module, "__name__", name)) for name, module in given.items()}
    entry_points = metadata.entry_points()
    entries = [entry for group in _GROUPS for entry in entry_points.select(group=group)]
    for entry in sorted(entries, key=lambda entry: (_is_foreign(origin := _origin(entry)), origin)):
        selected = entry.name in optional or (_GROUPS[entry.group] if wanted is None else entry.name in wanted)
        plugin = Plugin(entry.name, entry.value, _origin(entry), selected)
        rival = found.setdefault(entry.name, plugin)
        if rival.module == plugin.module and rival.origin.startswith(f"{_OURS}-"):
            found[entry.name] = plugin  # Installed on its own, it is imported in place of the bundled copy.
        elif rival.module != plugin.module and entry.name not in given:
            plugin.failure = f"its name is taken by {rival.module} of {rival.origin}"
            found[f"{entry.name} {entry.value}"] = plugin
    for name in wanted or ():
        if name not in found:
            raise UsageError(_unknown(name, sorted({plugin.name for plugin in found.values()})))
    return sorted(found.values(), key=lambda plugin: (_is_foreign(plugin.origin), plugin.name))


def _is_foreign(origin: str) -> bool:
    """Our own come first, so that installing a plugin cannot take away a tool that scripts rely on."""
    return not origin.startswith(_OURS)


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
    # The version comes first: the rest of a plugin for another version may look wrong in many ways.
    if callable(describe := getattr(module, "gateway_manifest", None)):
        _check_hook("gateway_manifest", describe)
        plugin.manifest = describe() or plugin.manifest
    if not isinstance(plugin.manifest, Manifest):
        raise GatewayError(f"gateway_manifest must return a Manifest, not {type(plugin.manifest).__name__}")
    if plugin.manifest.api_version != API_VERSION:
        raise GatewayError(f"it wants API version {plugin.manifest.api_version}, and this gateway has {API_VERSION}")
    hooks = pluggy.PluginManager("gateway")
    hooks.add_hookspecs(Hooks)
    for name in dir(module):
        if (marked := hooks.parse_hookimpl_opts(module, name)) is not None:
            _check_hook(marked.get("specname") or name, getattr(module, name))
        elif name.startswith("gateway_") and _looks_like_hook(name, function := getattr(module, name)):
            _check_hook(name, function)
            raise GatewayError(f"the hook {name} lacks @hookimpl")
    hooks.register(module, plugin.name)
    plugin.hooks = hooks


def _looks_like_hook(name: str, value: object) -> bool:
    return inspect.isroutine(value) and bool(difflib.get_close_matches(name, _HOOKS, 1, 0.9))


def _check_hook(name: str, function: Callable[..., object]) -> None:
    if name not in _HOOKS:
        near = difflib.get_close_matches(name, _HOOKS, 1, 0)
        raise GatewayError(f"there is no hook {name}; did you mean {near[0]}?")
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        advice = "make it a plain function that returns the async work"
        if name == "gateway_lifespan":
            advice = "put @contextlib.asynccontextmanager under its @hookimpl"
        raise GatewayError(f"the hook {name} is async: {advice}")
    offered = list(inspect.signature(getattr(Hooks, name)).parameters)[1:]
    for argument, parameter in inspect.signature(function).parameters.items():
        if argument not in offered and parameter.default is parameter.empty:
            raise GatewayError(f"the hook {name} has no argument {argument}; it gets {' and '.join(offered) or 'none'}")
