"""`gateway plugins`."""

import msgspec

from gateway.cli import options as opt
from gateway.cli.asking import alone, indented
from gateway.daemon.core import Gateway


def plugins(as_json: opt.AsJson = False, plugins: opt.Plugins = None, config: opt.Config = None) -> None:
    """List the installed plugins: which are on, and why one failed."""

    async def ask(gateway: Gateway) -> list[dict[str, str]]:
        await gateway.plugins_started()
        return [{"name": p.name, "state": p.state, "from": p.origin, "reason": p.failure} for p in gateway.plugins]

    rows = alone(msgspec.structs.replace(opt.gathered(plugins, config), log_level="critical"), ask)
    lines = (f"{row['name']:<14} {row['state']:<7} {row['reason'] or row['from']}" for row in rows)
    print(indented(rows) if as_json else "\n".join(lines))
