"""move_symbol."""

import functools
import sys

from plugins.lsp_bridge.tests.editing.test_refactoring import refused
from plugins.lsp_bridge.tests.projects import GO_MODULE, PRESERVE, PYTHON, project, same, settings
from plugins.lsp_bridge.tests.tools.test_change_signature import printed

SHOP = {
    "shop/__init__.py": "from .cart import rounded as rounded\n",
    "shop/rates.py": "RATE = 2\n",
    "shop/cart.py": '''
        """Carts."""

        from __future__ import annotations

        import math
        import os
        from decimal import Decimal, getcontext

        from .rates import RATE


        class Cart: ...


        # Whole cents.
        def rounded(amount: Decimal, cart: Cart | None = None) -> int:
            from . import rates

            os = math.ceil(amount)  # A local, and no module.
            return os * RATE * rates.RATE


        def total() -> int:
            return rounded(Decimal(getcontext().prec)) + len(os.sep)
        ''',
    "main.py": """
        import shop.cart
        from shop import rounded as passed_on
        from shop.cart import (
            rounded,  # First.
            total,
        )


        def late():
            from shop.cart import rounded as inner

            return inner


        print(rounded is passed_on is late() is shop.cart.rounded, total())
        """,
}


@PYTHON
async def test_to_a_new_file_with_its_imports_and_all_kinds_of_users(root, server):
    async with project(root, SHOP, server) as agent:
        before = printed(root, sys.executable, "-B", "main.py")
        await agent.call("move_symbol", symbol="rounded", new_path="shop/money/cents.py")
    after = {
        "shop/__init__.py": "from .money.cents import rounded as rounded\n",
        "shop/money/__init__.py": "",
        "shop/money/cents.py": """
            from __future__ import annotations

            import math
            from decimal import Decimal
            from typing import TYPE_CHECKING

            from ..rates import RATE

            if TYPE_CHECKING:
                from ..cart import Cart


            # Whole cents.
            def rounded(amount: Decimal, cart: Cart | None = None) -> int:
                from .. import rates

                os = math.ceil(amount)  # A local, and no module.
                return os * RATE * rates.RATE
            """,
        "shop/cart.py": '''
            """Carts."""

            from __future__ import annotations

            import os
            from decimal import Decimal, getcontext

            from .money.cents import rounded


            class Cart: ...


            def total() -> int:
                return rounded(Decimal(getcontext().prec)) + len(os.sep)
            ''',
        "main.py": """
            from shop import rounded as passed_on
            from shop.cart import (
                total,
            )
            from shop.money import cents
            from shop.money.cents import rounded


            def late():
                from shop.money.cents import rounded as inner

                return inner


            print(rounded is passed_on is late() is cents.rounded, total())
            """,
    }
    same(root, after)
    assert printed(root, sys.executable, "-B", "main.py") == before


async def test_to_a_file_that_used_it_and_from_one_that_publishes_it(root):
    files = {
        "a.py": '__all__ = ["double"]\r\n\r\n\r\ndef double(n):\r\n    return 2 * n\r\n',
        "b.py": 'from a import double\r\n\r\nFOUR = double(2)\r\n\r\nif __name__ == "__main__":\r\n    print(FOUR)',
    }
    async with project(root, files) as agent:
        await agent.call("move_symbol", symbol="double", new_path="b.py")
    assert (root / "a.py").read_bytes() == b'from b import double\r\n\r\n__all__ = ["double"]\r\n'
    assert (
        (root / "b.py").read_bytes().startswith(b"def double(n):\r\n    return 2 * n\r\n\r\n\r\nFOUR = double(2)\r\n")
    )
    assert printed(root, sys.executable, "-B", "b.py") == "4\n"


async def test_refusals_that_no_checker_would_make(root):
    files = {
        "shop.py": """
            import time

            count = 0
            HOOKS = []
            HOOKS.append(print)


            class Base: ...
            class Middle(Base): ...
            class Last(Middle): ...
            def top(): ...
            def here(): return __file__
            def now(): return time.time()
            def widest(): return max(1, 2)
            def named(): ...


            def bump():
                global count
                count += 1


            class Cart:
                def total(self): ...
            """,
        "other.py": "def max(*numbers): ...\n\n\ntime = 1\ntop = 2\n",
        "lazy.py": "import curses\n\n\ndef screen(key=curses.KEY_UP): ...\n",
        "main.py": "from shop import Cart\n\n\ndef run():\n    import lazy\n",
        "test_shop.py": 'from unittest import mock\n\nmock.patch("shop.time")\nmock.patch("shop.named")\n',
    }
    async with project(root, files) as agent:
        move = functools.partial(agent.call, "move_symbol", file_path="shop.py")
        for symbol, new_path, reason in [
            ("Middle", "new.py", r"import cycle that breaks: shop\.py -> new\.py -> shop\.py, where Base is not"),
            ("here", "new.py", "here uses __file__, which means something else"),
            ("bump", "new.py", "bump shares the variable count"),
            ("count", "new.py", "other code in shop.py assigns to count"),
            ("HOOKS", "new.py", "shop.py may change HOOKS as it loads"),
            ("now", "new.py", r"test_shop\.py:3:18.*it may replace time in the old file"),
            ("named", "new.py", r"test_shop\.py:4:18.*a dotted path"),
            ("widest", "other.py", "widest uses max, which means something else in other.py"),
            ("top", "other.py", "top means something else in other.py"),
            ("top", "time.py", "time.py would hide a module"),
            ("Cart", "lazy.py", "lazy.py is only imported on demand, and would be loaded always"),
            ("top", "new.ts", "must be a file of python"),
            ("Cart.total", "new.py", "Cart.total is not at the top level"),
        ]:
            with refused(root, reason):
                await move(symbol=symbol, new_path=new_path)
        with refused(root, "lazy.py is only loaded on demand, and so is what screen needs"):
            await move(file_path="lazy.py", symbol="screen", new_path="shop.py")
        await move(symbol="named", new_path="new.py", include_possible=True)
    assert 'mock.patch("new.named")' in (root / "test_shop.py").read_text()


async def test_a_function_imports_what_would_make_a_cycle_unless_it_runs_while_that_loads(root):
    shop = """
        def helper():
            return 1


        def middle():
            '''Its text.'''
            return helper()


        def top():
            return middle()
        """
    eager = "def one():\n    return 1\n\n\nclass Middle:\n    size = one()\n\n\nclass Last(Middle): ...\n"
    async with project(root, {"shop.py": shop, "eager.py": eager}) as agent:
        with refused(root, "import cycle that breaks"):
            await agent.call("move_symbol", file_path="eager.py", symbol="Middle", new_path="user.py")
        answer = await agent.call("move_symbol", file_path="shop.py", symbol="middle", new_path="new.py")
    assert answer.endswith("so that the modules still load, new.py has a new import in the functions that use it")
    same(root, {"new.py": "def middle():\n    '''Its text.'''\n    from shop import helper\n\n    return helper()\n"})
    assert printed(root, sys.executable, "-Bc", "import new, shop; print(shop.top())") == "1\n"


async def test_a_problem_that_moves_along_is_not_new(root):
    files = {"a.py": "def broken() -> int:\n    return ''\n\n\ndef also() -> str:\n    return 1\n", "b.py": "x = 1\n"}
    async with project(root, files) as agent:
        assert "0 problems added" in await agent.call("move_symbol", symbol="broken", new_path="b.py")
        assert "0 problems added" in await agent.call("move_symbol", symbol="also", new_path="c.py")


async def test_typescript_with_overloads_types_and_barrels(root):
    old = {
        "src/units.ts": "export type Unit = 'cent'\nexport default 100\n",
        "src/cart.ts": """
            import hundred, { type Unit } from './units.js'

            interface Options { unit: Unit }
            const factor = 2

            /** Whole cents. */
            export function rounded(amount: number): number
            export function rounded(amount: string, options?: Options): number
            export function rounded(amount: number | string, options?: Options) {
              return Math.ceil(Number(amount) * hundred) * factor
            }

            export const total = () => rounded(1)
            """,
        "src/all/named.ts": "export { rounded as round, total } from '../cart.js'\n",
        "src/all/star.ts": "export * from '../cart.js'\n",
        "src/view.ts": """
            import * as cart from './cart.js'
            import { rounded } from './all/star.js'

            export const shown = cart.rounded(1) + rounded(2)
            """,
    }
    async with project(root, PRESERVE | old, "typescript") as agent:
        await agent.call("move_symbol", symbol="rounded", new_path="src/money/cents.ts")
    new = {
        "src/cart.ts": """
            import { type Unit } from './units.js'
            import { rounded } from './money/cents.js'

            export interface Options { unit: Unit }
            export const factor = 2

            export const total = () => rounded(1)
            """,
        "src/money/cents.ts": """
            import type { Options } from '../cart.js'
            import hundred from '../units.js'
            import { factor } from '../cart.js'

            /** Whole cents. */
            export function rounded(amount: number): number
            export function rounded(amount: string, options?: Options): number
            export function rounded(amount: number | string, options?: Options) {
              return Math.ceil(Number(amount) * hundred) * factor
            }
            """,
        "src/all/named.ts": """
            export { total } from '../cart.js'
            export { rounded as round } from '../money/cents.js'
            """,
        "src/all/star.ts": "export * from '../cart.js'\nexport { rounded } from '../money/cents.js'\n",
        "src/view.ts": """
            import * as cents from './money/cents.js'
            import { rounded } from './all/star.js'

            export const shown = cents.rounded(1) + rounded(2)
            """,
    }
    same(root, new)


async def test_a_cycle_of_scripts_is_refused_only_if_a_name_is_needed_while_they_load(root):
    files = {
        "package.json": '{"type": "module"}',
        "a.js": "export class Base {}\nexport class Leaf extends Base {}\nexport const make = () => new Leaf();\n"
        "export const name = () => make().constructor.name;\n",
        "main.js": 'import { name } from "./a.js";\nconsole.log(name());\n',
    }
    async with project(root, files, "typescript") as agent:
        with refused(root, "import cycle that breaks.*where Base is not yet defined"):
            await agent.call("move_symbol", symbol="Leaf", new_path="leaf.js")
        await agent.call("move_symbol", symbol="make", new_path="make.js")
    assert printed(root, "node", "main.js") == "Leaf\n"


async def test_commonjs(root):
    files = {
        "package.json": "{}",
        "a.js": """
            "use strict";

            const path = require("node:path");

            function base(name) {
              return path.basename(name);
            }

            module.exports = { base, one: 1 };
            """,
        "main.js": 'const { base, one } = require("./a");\n\nconsole.log(base("x/y"), one);\n',
    }
    async with project(root, files, "typescript") as agent:
        await agent.call("move_symbol", file_path="a.js", symbol="base", new_path="lib/names.js")
    moved = files["a.js"].replace(", one: 1", "")
    main = (
        'const { one } = require("./a");\nconst { base } = require("./lib/names");\n\nconsole.log(base("x/y"), one);\n'
    )
    same(root, {"lib/names.js": moved, "main.js": main})
    assert printed(root, "node", "main.js") == "y 1\n"


async def test_an_alias_is_kept_and_a_use_that_cannot_be_rewritten_keeps_the_old_export(root):
    files = {
        "tsconfig.json": settings(lib=["es2022"], paths={"@/*": ["./src/*"]}),
        "src/lib/a.ts": "export const one = 1;\nexport const two = 2;\n",
        "src/eager.ts": 'import { one } from "@/lib/a";\n\nexport const b = one;\n',
        "src/lazy.ts": 'export const c = import("./lib/a").then((a) => a.one);\n',
    }
    async with project(root, files, "typescript") as agent:
        answer = await agent.call("move_symbol", symbol="one", new_path="src/numbers/one.ts")
    assert answer.endswith("note: src/lib/a.ts passes it on, for src/lazy.ts")
    same(root, {"src/eager.ts": files["src/eager.ts"].replace("lib/a", "numbers/one")})
    same(root, {"src/lib/a.ts": 'export const two = 2;\n\nexport { one } from "../numbers/one";\n'})


async def test_a_mock_of_the_old_file_is_a_possible_use(root):
    files = {"src/a.ts": "export const one = 1;\n", "src/a.test.ts": 'declare const vi: any;\nvi.mock("./a");\n'}
    async with project(root, PRESERVE | files, "typescript") as agent:
        with refused(root, "a.test.ts:2:12.*it may replace the old file"):
            await agent.call("move_symbol", symbol="one", new_path="src/b.ts")


async def test_go_moves_by_its_servers_refactoring_as_far_as_that_goes(root):
    one = "// One is loud.\nfunc One() string {\n\treturn strings.ToUpper(two())\n}\n"
    two = 'func two() string { return "" }\n'
    async with project(root, GO_MODULE | {"a.go": f'package a\n\nimport "strings"\n\n{one}\n{two}'}, "gopls") as agent:
        with refused(root, "cannot move a definition to b/b.go in go"):
            await agent.call("move_symbol", symbol="One", new_path="b/b.go")
        await agent.call("move_symbol", symbol="One", new_path="loud.go")
    assert sorted(path.name for path in root.glob("*.go")) == ["a.go", "loud.go"]
    assert (root / "loud.go").read_text().endswith(one) and "strings" not in (root / "a.go").read_text()


async def test_names_in_quoted_annotations_come_along_for_the_checker(root):
    files = {
        "a.py": 'import weakref\n\n\nclass Cart: ...\n\n\ndef keep(cart: "weakref.ref[Cart]"): ...\n\n\nkeep\n',
        "b.py": 'from a import Cart\n\nTABLE = {"keep": Cart}\n',
    }
    async with project(root, files) as agent:
        await agent.call("move_symbol", symbol="keep", new_path="c.py")
    head = "import weakref\nfrom typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from a import Cart\n\n\n"
    same(root, {"c.py": head + 'def keep(cart: "weakref.ref[Cart]"): ...\n'})


async def test_an_element_needs_react_in_both_files(root):
    head, one = 'import React from "react";\n\n', "export const One = () => <b>{React.version}</b>;\n"
    two = "export const Two = () => <i />;\n"
    async with project(root, {"a.jsx": f"{head}{one}\n{two}\n{two.replace('Two', 'Six')}"}, "typescript") as agent:
        await agent.call("move_symbol", symbol="One", new_path="one.jsx")
        await agent.call("move_symbol", symbol="Six", new_path="six.jsx")
    same(root, {"a.jsx": head + two, "one.jsx": head + one, "six.jsx": head + two.replace("Two", "Six")})


async def test_a_wildcard_import_gets_the_name_that_it_loses(root):
    files = {"a.py": "def one(): ...\n\n\ndef two(): ...\n", "b.py": "from a import *\n\none(), two()\n"}
    async with project(root, files) as agent:
        await agent.call("move_symbol", symbol="one", new_path="c.py")
    same(root, {"b.py": "from a import *\nfrom c import one\n\none(), two()\n"})


async def test_a_librarys_wildcard_may_hide_a_builtin(root):
    code = "from math import *\n\n\ndef square(n):\n    return pow(n, 2)\n"
    async with project(root, {"a.py": code, "b.py": "x = 1\n"}) as agent:
        with refused(root, "square uses pow, which a wildcard import may take from math"):
            await agent.call("move_symbol", symbol="square", new_path="b.py")
        await agent.call("move_symbol", symbol="square", new_path="c.py")
    same(root, {"c.py": code})


async def test_a_string_is_a_possible_use_only_where_the_old_file_is_a_value(root):
    files = {
        "shop/__init__.py": "",
        "shop/kinds.py": "class Date: ...\n\n\nclass Time: ...\n\n\nclass Size: ...\n",
        "info.py": 'import shop.kinds\n\nINFO = {"kinds": ["Date"], "other": shop.kinds.Size}\n',
        "lookup.py": 'import shop.kinds\n\nFOUND = [getattr(shop.kinds, name) for name in ["Time"]]\n',
    }
    async with project(root, files) as agent:
        with refused(root, "lookup.py:3.*a string that is the name"):
            await agent.call("move_symbol", symbol="Time", new_path="shop/times.py")
        await agent.call("move_symbol", symbol="Date", new_path="shop/times.py")
    same(root, {"shop/times.py": "class Date: ...\n"})


async def test_a_line_of_imports_that_grows_too_long_is_broken(root):
    names = [f"{letter * 20}" for letter in "ABCD"]
    code = "".join(f"{name} = 1\n" for name in names) + f"TOTAL = {' + '.join(names)}\n"
    async with project(root, {"a.py": code}) as agent:
        await agent.call("move_symbol", symbol="TOTAL", new_path="b.py")
    assert (root / "b.py").read_text().startswith("from a import (\n" + "".join(f"    {it},\n" for it in names) + ")\n")


async def test_a_module_that_is_a_value_gets_no_new_export_and_a_word_alone_holds_no_module(root):
    files = {
        "src/filters.ts": "const step = 1;\nexport const plus = () => step;\nexport const one = () => 1;\n",
        "src/all.ts": 'import * as own from "./filters";\n\nexport const all = { ...own };\n',
        "src/notes.ts": 'export const filters = ["one", "filters"];\n',
    }
    async with project(root, PRESERVE | files, "typescript") as agent:
        with refused(root, "filters.ts would get the export step, and is used as a value:\nsrc/all.ts:3"):
            await agent.call("move_symbol", symbol="plus", new_path="src/plus.ts")
        assert "passes it on, for src/all.ts" in await agent.call("move_symbol", symbol="one", new_path="src/one.ts")


async def test_comments_and_marks_of_files_as_people_save_them(root):
    size = '#: In bytes.\r\nSIZE = len(os.sep)  # At least.\r\n"""Its text."""'
    files = {
        "a.py": f"\ufeff#!/usr/bin/env python\r\nimport os  # noqa: TID\r\n\r\nOTHER = 1\r\n{size}",
        "b.py": "\ufeff'é'\r\nfrom a import SIZE\r\n\r\nprint(SIZE)",
    }
    async with project(root, files) as agent:
        await agent.call("move_symbol", symbol="SIZE", new_path="c.py")
    assert (root / "a.py").read_bytes().decode() == "\ufeff#!/usr/bin/env python\r\n\r\nOTHER = 1"
    assert (root / "b.py").read_bytes().decode() == files["b.py"].replace("from a", "from c")
    assert (root / "c.py").read_bytes().decode() == f"import os  # noqa: TID\r\n\r\n{size}\r\n"


async def test_a_class_stays_where_a_test_expects_its_module_in_a_text(root):
    files = {"shop/__init__.py": "", "shop/cart.py": "class Cart: ...\n\n\nclass Item: ...\n"}
    files["test_cart.py"] = r'EXPECTED = r"<shop\.cart\.(Cart|Bag) object>", "<Item 1>"' + "\n"
    async with project(root, files) as agent:
        with refused(root, "a test may expect the name in this text"):
            await agent.call("move_symbol", symbol="Cart", new_path="shop/other.py")
        await agent.call("move_symbol", symbol="Item", new_path="shop/other.py")
    assert (root / "shop/other.py").read_text() == "class Item: ...\n"
