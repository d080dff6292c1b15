"""rename_file: a move is whole, or says what it has left."""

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
        assert await agent.call("get_diagnostics") == "no problems in 5 files checked"
        for new_path, message in [("store/view.py", "exists already"), ("store/my-tax.py", "could not be imported")]:
            with pytest.raises(GatewayError, match=message):
                await agent.call("rename_file", file_path="store/tax.py", new_path=new_path)


async def test_a_string_that_names_a_moved_module_makes_the_answer_incomplete(root):
    files = {"A-RECORD": "pkg/data\n" * 99, "pkg/data.py": "", "main.py": 'data = __import__("pkg.data")\n'}
    files["run.py"] = 'print("/app/data.py")\n'
    async with project(root, files) as agent:
        lines = (await agent.call("rename_file", file_path="pkg/data.py", new_path="pkg/facts.py")).splitlines()
    assert lines[0].startswith("incomplete: 2 strings in code") and lines[4].startswith("main.py:1:24: ")


async def test_strings_that_name_another_module_or_are_in_another_language_leave_a_move_complete(root):
    files = {"pkg/__init__.py": "", "pkg/data.py": "", "web.js": "require('../data')\n"}
    files["main.py"] = 'print("other.data", "data.size", "test-data")\n'
    async with project(root, files) as agent:
        answer = await agent.call("rename_file", file_path="pkg/data.py", new_path="pkg/facts.py")
    assert answer.startswith("moved ") and answer.endswith("require('../data')\n`data` still stands in 1 place")


@pytest.mark.parametrize("new_path", ["cmd/run.go", "run_test.go"])
async def test_the_package_that_a_go_file_leaves_is_checked(tmp_path, new_path):
    files = {"main.go": "package main\n\nfunc main() { run() }\n", "run.go": "package main\n\nfunc run() {}\n"}
    async with project(tmp_path, files | GO_MODULE, "gopls") as agent:
        answer = await agent.call("rename_file", file_path="run.go", new_path=new_path)
    assert "main.go:3:15: error: undefined: run" in answer, answer


@pytest.mark.parametrize(
    ("old", "new", "listed"),
    [
        ("a/d.txt", "a/e.txt", "a/a.go:5:12: //go:embed d.txt static\n`d.txt` still stands in 1 place"),
        ("a/static", "a/public", "a/a.go:5:18: //go:embed d.txt static\n`static` still stands in 1 place"),
        ("a/d.txt", "b/d.txt", "a/a.go:5: `d.txt` no longer leads to b/d.txt"),
        ("a/a.go", "b/a.go", "b/a.go:5: `static` no longer leads to a/static"),
    ],
)
async def test_what_go_embeds_is_listed(tmp_path, old, new, listed):
    code = 'package a\n\nimport "embed"\n\n//go:embed d.txt static\nvar Files embed.FS\n'
    async with project(tmp_path, {"a/a.go": code, "a/d.txt": "", "a/static/x": ""} | GO_MODULE, "gopls") as agent:
        answer = await agent.call("rename_file", file_path=old, new_path=new)
    assert answer.startswith("incomplete: ") and listed in answer, answer


async def test_a_moved_script_keeps_its_imports_and_lists_its_other_paths(tmp_path):
    view = (
        'import "./v.css"; import d from "../data.json"; import "./side";\r\n'
        "import icon from './icon.svg?raw';\r\n"
        'export const url = new URL("./worker.ts", import.meta.url), plain = ["./nothing.css", "side", d, icon];\r\n'
    )
    others = {f"src/view/{name}": "" for name in ("v.css", "icon.svg", "side.ts", "worker.ts")}
    others |= {"src/data.json": "{}", "src/v.css": "/* A namesake in the new folder. */"}
    move = {"file_path": "src/view/v.ts", "new_path": "src/v.ts"}
    async with project(tmp_path, {"src/view/v.ts": view} | others | PRESERVE, "typescript") as agent:
        answers = [await agent.call("rename_file", **move, dry_run=dry_run) for dry_run in (True, False)]
    assert all(
        each.startswith("incomplete: the move may break 1 path: `./worker.ts` in src/v.ts:3\n") for each in answers
    )
    assert "src/v.ts:3: `./worker.ts` no longer leads to src/view/worker.ts" in answers[1]
    for name in ("v.css", "side", "icon.svg"):
        view = view.replace(f"./{name}", f"./view/{name}")
    assert sources(tmp_path) == others | {"src/v.ts": view.replace("../data", "./data")}


async def test_paths_that_lead_to_what_moves(tmp_path):
    main = 'import "./s.css";\nimport "./lib";\nexport const mocked = "./job";\n'
    files = {"src/main.ts": main, "src/s.css": "a { background: url(lib/dot.png) }\n", "src/lib/dot.png": "\0"}
    files |= {"src/lib.ts": "export {};\n", "src/job.ts": "export {};\n"}
    async with project(tmp_path, files | PRESERVE, "typescript") as agent:
        for old, new, listed in [
            ("src/job.ts", "src/jobs/job.ts", "`./job` in src/main.ts:3"),
            ("src/lib", "src/pictures", "`lib/dot.png` in src/s.css:1"),
        ]:
            answer = await agent.call("rename_file", file_path=old, new_path=new)
            assert answer.startswith(f"incomplete: the move may break 1 path: {listed}"), answer
        answer = await agent.call("rename_file", file_path="src/s.css", new_path="src/t.css")
        assert answer.startswith("moved") and answer.endswith("`s.css` stands nowhere else"), answer
    assert sources(tmp_path)["src/main.ts"] == main.replace("s.css", "t.css")


async def test_a_folder_takes_its_own_paths_along(tmp_path):
    files = {"src/view/v.ts": 'import "./v.css";\nimport "../all.css";\n', "src/view/v.css": "", "src/all.css": ""}
    async with project(tmp_path, files | PRESERVE, "typescript") as agent:
        assert (await agent.call("rename_file", file_path="src/view", new_path="src/ui/view")).startswith("moved")
    assert sources(tmp_path)["src/ui/view/v.ts"] == 'import "./v.css";\nimport "../../all.css";\n'


async def test_a_path_is_listed_at_its_line_after_the_edits(tmp_path):
    code = 'from . import one, two\nopen("rates.csv")\n'
    files = {"pkg/__init__.py": "", "pkg/one.py": "", "pkg/two.py": "", "pkg/rates.csv": "", "pkg/tax.py": code}
    files["pkg/user.py"] = 'from . import one, two\nopen("one.py")\n'
    async with project(tmp_path, files, "ty") as agent:
        answer = await agent.call("rename_file", file_path="pkg/one.py", new_path="pkg/sub/one.py")
        assert (tmp_path / "pkg/user.py").read_text().splitlines()[2] == 'open("one.py")'
        assert "pkg/user.py:3: `one.py` no longer leads to pkg/sub/one.py" in answer, answer
        answer = await agent.call("rename_file", file_path="pkg/rates.csv", new_path="pkg/prices.csv")
        assert answer.endswith('open("rates.csv")\n`rates.csv` still stands in 1 place'), answer


async def test_an_include_in_a_moved_file_is_listed(tmp_path):
    files = {"sub/l.h": "#define L 1\n", "sub/s.c": '#include "l.h"\nint s = L;\n', "compile_flags.txt": "-w\n"}
    async with project(tmp_path, files, "clangd") as agent:
        answer = await agent.call("rename_file", file_path="sub/s.c", new_path="s.c")
    assert answer.startswith("incomplete: the move may break 1 path: `l.h` in s.c:1\n"), answer
