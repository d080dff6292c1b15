"""rename_file: a move is whole, or refused."""

import subprocess
import sys

import pytest

from gateway.api import GatewayError
from plugins.lsp_bridge.tests.projects import GO_MODULE, PRESERVE, project, same, sources


async def test_moving_a_python_module_updates_every_form_of_import(root):
    files = {
        "shop/__init__.py": "",
        "shop/tax.py": "RATE = 1\n",
        "shop/cart.py": "from . import tax\nfrom .tax import RATE\n\ndef total(): return RATE + tax.RATE\n",
        "shop/view.py": "from .cart import (  # why\n    total,\n)\nfrom . import cart, tax\n"
        "print(total, cart.total, tax)\n",
        "main.py": "import shop.cart\nimport shop.cart as c\nfrom shop.cart import total\n"
        "shop.cart.total(), c, total\n",
    }
    async with project(root, files) as agent:
        assert "rename to shop/core/basket.py" in await agent.call(
            "rename_file", file_path="shop/cart.py", new_path="shop/core/basket.py", dry_run=True
        )
        same(root, files)
        answer = await agent.call("rename_file", file_path="shop/cart.py", new_path="shop/core/basket.py")
        assert "0 problems added" in answer, answer
        same(root, {
            "shop/core/basket.py": "from .. import tax\nfrom ..tax import RATE\n\n"
            "def total(): return RATE + tax.RATE\n",
            "shop/view.py": "from .core.basket import (  # why\n    total,\n)\nfrom . import tax\n"
            "from .core import basket as cart\nprint(total, cart.total, tax)\n",
            "main.py": "import shop.core.basket\nimport shop.core.basket as c\nfrom shop.core.basket import total\n"
            "shop.core.basket.total(), c, total\n",
        })  # fmt: skip
        assert "0 problems added" in await agent.call("rename_file", file_path="shop", new_path="store")
        assert (await agent.call("get_diagnostics")).startswith("no problems in 5 files checked")
        for new_path, message in [("store/view.py", "exists already"), ("store/my-tax.py", "could not be imported")]:
            with pytest.raises(GatewayError, match=message):
                await agent.call("rename_file", file_path="store/tax.py", new_path=new_path)


async def test_a_string_that_names_a_moved_module_stops_the_move(root):
    files = {"A-RECORD": "pkg/data\n" * 99, "pkg/data.py": "", "main.py": 'data = __import__("pkg.data")\n'}
    files["run.py"] = 'print("/app/data.py")\n'
    async with project(root, files) as agent:
        with pytest.raises(GatewayError, match=r"2 possible uses:\nmain\.py:1:24: .*\nrun\.py:1:13: "):
            await agent.call("rename_file", file_path="pkg/data.py", new_path="pkg/facts.py")
        same(root, files)
        await agent.call("rename_file", file_path="pkg/data.py", new_path="pkg/facts.py", include_possible=True)
    same(
        root, {"main.py": 'data = __import__("pkg.facts")\n', "run.py": 'print("/app/facts.py")\n', "pkg/facts.py": ""}
    )


async def test_strings_that_name_another_module_or_are_in_another_language_leave_a_move_complete(root):
    files = {"pkg/__init__.py": "", "pkg/data.py": "", "web.js": "require('../data')\n"}
    files["main.py"] = 'print("other.data", "data.size", "test-data")\n'
    async with project(root, files) as agent:
        answer = await agent.call("rename_file", file_path="pkg/data.py", new_path="pkg/facts.py")
    assert answer.startswith("moved ") and answer.endswith(" checked")


async def test_a_variable_in_a_template_string_does_not_name_a_module(tmp_path):
    code = "export const show = (uri: {host: string}) => `//${uri.host}`;\n"
    async with project(tmp_path, {"src/uri.ts": code} | PRESERVE, "typescript") as agent:
        await agent.call("rename_file", file_path="src/uri.ts", new_path="src/link.ts", include_possible=True)
    assert sources(tmp_path) == {"src/link.ts": code}


@pytest.mark.parametrize("new_path", ["cmd/run.go", "run_test.go"])
async def test_the_package_that_a_go_file_leaves_is_checked(tmp_path, new_path):
    files = {"main.go": "package main\n\nfunc main() { run() }\n", "run.go": "package main\n\nfunc run() {}\n"}
    async with project(tmp_path, files | GO_MODULE, "gopls") as agent:
        with pytest.raises(GatewayError, match=r"would add 1 error:\nmain.go:3:15: error: undefined: run"):
            await agent.call("rename_file", file_path="run.go", new_path=new_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files | GO_MODULE


@pytest.mark.parametrize(
    ("old", "new", "listed"),
    [
        ("a/d.txt", "a/e.txt", "a/a.go:5:12: .*`d.txt` would no longer lead to a/e.txt"),
        ("a/static", "a/public", "a/a.go:5:18: .*`static` would no longer lead to a/public"),
        ("a/d.txt", "b/d.txt", "a/a.go:5:12: .*`d.txt` would no longer lead to b/d.txt"),
        ("a/a.go", "b/a.go", "a/a.go:5:18: .*`static` would no longer lead to a/static"),
    ],
)
async def test_what_go_embeds_stops_a_move(tmp_path, old, new, listed):
    code = 'package a\n\nimport "embed"\n\n//go:embed d.txt static\nvar Files embed.FS\n'
    async with project(tmp_path, {"a/a.go": code, "a/d.txt": "", "a/static/x": ""} | GO_MODULE, "gopls") as agent:
        with pytest.raises(GatewayError, match=listed):
            await agent.call("rename_file", file_path=old, new_path=new)


async def test_a_moved_script_keeps_its_imports_and_its_other_paths_are_possible_uses(tmp_path):
    view = (
        'import "./v.css"; import d from "../data.json"; import "./side";\r\n'
        "import icon from './icon.svg?raw';\r\n"
        'export const url = new URL("./worker.ts", import.meta.url), plain = ["./nothing.css", "side", d, icon];\r\n'
    )
    others = {f"src/view/{name}": "" for name in ("v.css", "icon.svg", "side.ts", "worker.ts")}
    others |= {"src/data.json": "{}", "src/v.css": "/* A namesake in the new folder. */"}
    move = {"file_path": "src/view/v.ts", "new_path": "src/v.ts"}
    async with project(tmp_path, {"src/view/v.ts": view} | others | PRESERVE, "typescript") as agent:
        for dry_run in (True, False):
            with pytest.raises(GatewayError, match=r"1 possible use:\nsrc/view/v.ts:3:29: .*`./worker.ts` would no"):
                await agent.call("rename_file", **move, dry_run=dry_run)
        await agent.call("rename_file", **move, include_possible=True)
    for name in ("v.css", "side", "icon.svg", "worker.ts"):
        view = view.replace(f"./{name}", f"./view/{name}")
    assert sources(tmp_path) == others | {"src/v.ts": view.replace("../data", "./data")}


async def test_paths_that_lead_to_what_moves(tmp_path):
    main = 'import "./s.css";\nimport "./lib";\nexport const mocked = "./job";\n'
    files = {"src/main.ts": main, "src/s.css": "a { background: url(lib/dot.png) }\n", "src/lib/dot.png": "\0"}
    files |= {"src/lib.ts": "export {};\n", "src/job.ts": "export {};\n"}
    async with project(tmp_path, files | PRESERVE, "typescript") as agent:
        for old, new, listed in [
            ("src/job.ts", "src/jobs/job.ts", "src/main.ts:3:24: "),
            ("src/lib", "src/pictures", "src/s.css:1:21: "),
        ]:
            with pytest.raises(GatewayError, match=f"1 possible use:\n{listed}"):
                await agent.call("rename_file", file_path=old, new_path=new)
            answer = await agent.call("rename_file", file_path=old, new_path=new, force=True)
            assert listed in answer and answer.endswith("\n1 place left as before"), answer
        answer = await agent.call("rename_file", file_path="src/s.css", new_path="src/t.css")
        assert answer.startswith("moved") and answer.endswith(" checked"), answer
    assert sources(tmp_path)["src/main.ts"] == main.replace("s.css", "t.css")


async def test_a_folder_takes_its_own_paths_along(tmp_path):
    files = {"src/view/v.ts": 'import "./v.css";\nimport "../all.css";\n', "src/view/v.css": "", "src/all.css": ""}
    async with project(tmp_path, files | PRESERVE, "typescript") as agent:
        assert (await agent.call("rename_file", file_path="src/view", new_path="src/ui/view")).startswith("moved")
    assert sources(tmp_path)["src/ui/view/v.ts"] == 'import "./v.css";\nimport "../../all.css";\n'


async def test_a_path_is_mended_in_a_file_whose_imports_change_too(tmp_path):
    files = {"pkg/__init__.py": "", "pkg/one.py": "", "pkg/two.py": "", "pkg/rates.csv": ""}
    files["pkg/user.py"] = 'from . import one, two\nopen("one.py"), open("rates.csv")\n'
    async with project(tmp_path, files, "ty") as agent:
        for old, new in [("pkg/one.py", "pkg/sub/one.py"), ("pkg/rates.csv", "pkg/prices.csv")]:
            with pytest.raises(GatewayError, match="1 possible use"):
                await agent.call("rename_file", file_path=old, new_path=new)
            await agent.call("rename_file", file_path=old, new_path=new, include_possible=True)
    assert (tmp_path / "pkg/user.py").read_text().splitlines()[2] == 'open("sub/one.py"), open("prices.csv")'


async def test_an_include_in_a_moved_file_is_a_possible_use(tmp_path):
    files = {"sub/l.h": "#define L 1\n", "sub/s.c": '#include "l.h"\nint s = L;\n', "compile_flags.txt": "-w\n"}
    async with project(tmp_path, files, "clangd") as agent:
        with pytest.raises(GatewayError, match=r"1 possible use:\nsub/s.c:1:11: "):
            await agent.call("rename_file", file_path="sub/s.c", new_path="s.c")
        answer = await agent.call("rename_file", file_path="sub/s.c", new_path="s.c", include_possible=True)
    assert "0 problems added" in answer and (tmp_path / "s.c").read_text().startswith('#include "sub/l.h"')


async def test_a_move_into_a_package_that_would_be_loaded_too_early_is_refused(root):
    files = {
        "shop/__init__.py": "from .models import Cart\n",
        "shop/models.py": "from .codes import decode\n\nclass Cart: ...\n",
        "shop/codes.py": "def decode(): ...\n",
        "shop/web/__init__.py": "from ..models import Cart\n",
        "shop/text/__init__.py": "",
    }
    async with project(root, files) as agent:
        with pytest.raises(GatewayError, match=r"import cycle that breaks: .*shop/web/__init__.py.*where Cart is not"):
            await agent.call("rename_file", file_path="shop/codes.py", new_path="shop/web/codes.py")
        same(root, files)
        await agent.call("rename_file", file_path="shop/codes.py", new_path="shop/text/codes.py")
    subprocess.run([sys.executable, "-c", "import shop.web"], cwd=root, check=True)
