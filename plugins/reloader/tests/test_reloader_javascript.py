"""What is particular to JavaScript tool files."""

import os

import pytest

from gateway.api import GatewayError
from gateway.testing import write_files
from plugins.reloader.tests.driving import listed, reloader
from tests.support import program


# Before 22.15 Node has other module hooks, so the system's is tried too.
@pytest.fixture(params=["node", *filter(os.path.exists, ["/usr/bin/node"])])
def node(request):
    return program(request.param)


def tool(name, handler):
    return f"export default {{ name: '{name}', handler: {handler} }};"


async def test_mcp_reloaders_files_work_unchanged(tmp_path, node):
    files = {
        "package.json": '{"type": "commonjs"}',
        "data.cjs": "module.exports = require('./data.json');",
        "data.json": '{"a": [1]}',
        "tools/value.mjs": "import data from '../data.cjs';" + tool("value", "async () => data"),
        "tools/_nothing.js": tool("no.thing", "() => {}"),
        "tools/lazy.js": tool("lazy", "async () => (await import('../lazy.mjs')).default"),
        "lazy.mjs": "export default 'early';",
        "tools/throws.js": tool("throws", "() => { throw new Error('no luck') }"),
        "tools/half.js": "export default { name: 'half' };",
        "tools/helper.js": "export const unused = 1;",
    }
    write_files(tmp_path, files)
    async with reloader(tmp_path, node=node) as gateway:
        assert await gateway.call("value") == '{\n  "a": [\n    1\n  ]\n}'
        assert [await gateway.call("no_thing"), await gateway.call("lazy")] == ["", "early"]
        write_files(tmp_path, {"data.json": "2", "lazy.mjs": "export default 'later';"})
        assert [await gateway.call("value"), await gateway.call("lazy")] == ["2", "later"]
        with pytest.raises(GatewayError, match=r"^Error: no luck$"):
            await gateway.call("throws")
        with pytest.raises(GatewayError, match="needs a name and a handler"):
            await gateway.call("half")
        tools = await listed(gateway)
        assert "helper" not in tools
        schema = {"type": "object", "properties": {}, "required": []}
        assert tools["value"] == {"name": "value", "description": "No description", "inputSchema": schema}


async def test_without_node_the_error_says_so(tmp_path):
    write_files(tmp_path, {"tools/a.js": tool("a", "() => 1")})
    async with reloader(tmp_path, node="no-such-node") as gateway:
        with pytest.raises(GatewayError, match=r"tools/a.js: its worker did not start: cannot run no-such-node"):
            await gateway.call("a")


@pytest.mark.parametrize(
    "head",
    [
        "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url); export default",
        "module.exports =",
    ],
    ids=["module", "commonjs"],
)
async def test_a_new_file_that_a_require_would_find_counts(tmp_path, node, head):
    handler = "() => { try { return require('../50%') } catch { return 'absent' } }"
    write_files(tmp_path, {"tools/optional.js": f"{head} {{ name: 'optional', handler: {handler} }};"})
    async with reloader(tmp_path, node=node) as gateway:
        assert await gateway.call("optional") == "absent"
        for name in ("50%/index.js", "50%.json", "50%.js"):  # Each hides the one before.
            write_files(tmp_path, {name: f'"{name}"' if name.endswith("json") else f"module.exports = '{name}'"})
            assert await gateway.call("optional") == name


async def test_a_package_that_is_installed_later_counts(tmp_path, node):
    head = "const { default: place } = await import('@shop/extra/place.js').catch(() => ({ default: 'absent' }));"
    write_files(root := tmp_path / "app", {"tools/optional.mjs": head + tool("optional", "() => place")})
    async with reloader(root, node=node) as gateway:
        assert await gateway.call("optional") == "absent"
        for folder in (tmp_path, root):
            package = {"package.json": "{}", "place.js": f"module.exports = '{folder.name}'"}
            write_files(folder / "node_modules/@shop/extra", package)
            assert await gateway.call("optional") == folder.name


async def test_the_code_says_whether_a_file_is_an_es_module(tmp_path, node):
    files = {
        "package.json": '{"type": "commonjs"}',
        "tools/a.js": "/* Was: module.exports */ " + tool("a", "() => 'module'"),
        "tools/b.js": "/*\nexport default 1\n*/ Object.assign(exports, { name: 'b', handler: () => typeof require });",
    }
    write_files(tmp_path, files)
    async with reloader(tmp_path, node=node) as gateway:
        assert [await gateway.call("a"), await gateway.call("b")] == ["module", "function"]
