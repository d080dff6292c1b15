"""change_signature."""

import functools
import subprocess
import sys

from plugins.lsp_bridge.tests.editing.test_refactoring import refused
from plugins.lsp_bridge.tests.projects import GO_MODULE, PRESERVE, PYTHON, project, same

PRICE = "def price(count: int, unit: int = 1) -> int:\n    return count * 100 + unit\n"


def printed(root, *command):
    return subprocess.check_output(command, cwd=root, text=True)


@PYTHON
async def test_each_call_keeps_its_manner_its_layout_and_its_comments(root, server):
    view = """
        import shop
        from shop import price as cost

        print("😀", shop.price(1, 2), cost(3, unit=4), cost(unit=6, count=5), cost(cost(1, 2)))
        print(cost(
            7,  # The count.
            # The unit.
            8,
        ))
        print(cost(count=len([n for n in "ab"])))
        """
    async with project(root, {"shop.py": PRICE, "view.py": view}, server) as agent:
        before = printed(root, sys.executable, "-B", "view.py")
        await agent.call(
            "change_signature",
            symbol="price",
            parameters="tax: float, unit: int = 1, *, count: int",
            arguments="tax=0.0",
        )
    after = """
        import shop
        from shop import price as cost

        print("😀", shop.price(0.0, 2, count=1), cost(0.0, count=3, unit=4), cost(0.0, unit=6, count=5), cost(0.0, count=cost(0.0, 2, count=1)))
        print(cost(
            0.0,
            # The unit.
            8,
            count=7,  # The count.
        ))
        print(cost(0.0, count=len([n for n in "ab"])))
        """  # noqa: E501
    same(root, {"view.py": after})
    assert printed(root, sys.executable, "-B", "view.py") == before


async def test_overloads_and_overrides_follow_with_their_own_names(root):
    old = """
        from typing import overload


        class Base:
            @overload
            def send(self, to: int, text: str) -> int: ...
            @overload
            def send(self, to: str, text: str) -> str: ...
            def send(self, to, text):
                return to


        class Loud(Base):
            def send(self, _to, text, times=1):
                return super().send(_to, text) * times


        Base.send(Base(), 1, "a"), Loud().send(2, "b", 3)
        """
    new = """
        from typing import overload


        class Base:
            @overload
            def send(self, text: str, to: int, via: str) -> int: ...
            @overload
            def send(self, text: str, to: str, via: str) -> str: ...
            def send(self, text, to, via: str):
                return to


        class Loud(Base):
            def send(self, text, _to, via: str, times=1):
                return super().send(text, _to, via) * times


        Base.send(Base(), "a", 1, "post"), Loud().send("b", 2, "post", 3)
        """
    async with project(root, {"post.py": old}) as agent:
        await agent.call(
            "change_signature", symbol="Base.send", parameters="text, to, via: str", arguments='via="post"'
        )
        same(root, {"post.py": new})
        await agent.call("change_signature", symbol="Base.send", parameters="text, to")  # It is only passed on.
    assert "return super().send(text, _to) * times" in (root / "post.py").read_text()


async def test_a_constructor_is_called_through_its_class_its_heirs_and_super(root):
    old = """
        class Cart:
            def __init__(self, owner, size):
                self.owner, self.size = owner, size

            @classmethod
            def empty(cls):
                return cls("nobody", 0)


        class Basket(Cart): ...


        class Bag(Cart):
            def __init__(self, owner, size):
                super().__init__(owner, size)


        def fill(cart: Cart):
            return isinstance(cart, Cart), Cart("a", 1), Basket("b", 2), Bag("c", 3)
        """
    async with project(root, {"cart.py": old}) as agent:
        change = functools.partial(agent.call, "change_signature", symbol="Cart", parameters="size, owner")
        with refused(root, r"cls\(.*it may call a subclass's constructor"):
            await change()
        await change(include_possible=True)
    swaps = {"self, owner, size):\n                self": "self, size, owner):\n                self"}
    swaps |= {
        '"nobody", 0': '0, "nobody"',
        "__(owner, size)": "__(size, owner)",
        '"a", 1': '1, "a"',
        '"b", 2': '2, "b"',
    }
    same(root, {"cart.py": functools.reduce(lambda text, swap: text.replace(*swap), swaps.items(), old)})


async def test_what_may_call_it_unseen_is_a_possible_use_unless_every_call_stays_right(root):
    view = """
        import atexit
        from shop import price

        pairs = map(price, [1], [2])
        price(*(1, 2))
        price(**{"count": 1})
        atexit.register(price, None); exec("x = price(1, 2)")


        def run(till):
            return till.price(1, 2), till.price(1, 2, 3, 4)
        """
    async with project(root, {"shop.py": PRICE, "view.py": view}) as agent:
        change = functools.partial(agent.call, "change_signature", symbol="price")
        reasons = r"6 possible.*4:13.*as a value.*5:1.*spread.*6:1.*spread"
        reasons += r".*7:17.*value.*run as code.*11:17.*`till` is unknown"
        with refused(root, reasons):
            await change(parameters="unit: int, count: int", arguments="unit=1")
        await change(parameters="count: int, unit: int = 1, tax: int = 0")
    same(root, {"view.py": view, "shop.py": PRICE.replace("= 1", "= 1, tax: int = 0")})


async def test_an_argument_with_a_side_effect_keeps_its_turn_or_the_answer_says_so(root):
    files = {"shop.py": "def ring(a, b, unused):\n    return a - b\n\n\nring(int(input()), int(input()), print())\n"}
    async with project(root, files) as agent:
        change = functools.partial(agent.call, "change_signature", symbol="ring")
        with refused(root, "it would drop an argument that may have a side effect"):
            await change(parameters="a, b")
        with refused(root, "it would reorder arguments that may have a side effect"):
            await change(parameters="b, a, unused, /")
        await change(parameters="b, a, unused")
        assert "ring(a=int(input()), b=int(input()), unused=print())" in (root / "shop.py").read_text()
        assert "it would drop an argument" in await change(parameters="b, a", include_possible=True)
    assert (root / "shop.py").read_text().endswith("ring(a=int(input()), b=int(input()))\n")


async def test_refusals_that_no_checker_would_make(root):
    code = """
        import functools
        import json

        rate = 2


        def traced(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                return function(*args, **kwargs)

            return wrapper


        def given_one(function):
            return lambda *args: function(1, *args)


        @traced
        def tax(id, amount):
            return id, amount * rate


        @given_one
        def fee(a, b): ...


        class Encoder(json.JSONEncoder):
            def default(self, o): ...


        class Made:
            @classmethod
            def make(cls):
                return cls()


        class Heir(Made):
            def __init__(self): ...


        tax(1, 2)
        """
    async with project(root, {"shop.py": code, "README.md": "Call `tax(1, 2)`.\n"}) as agent:
        for symbol, parameters, arguments, reason in [
            ("tax", "amount", "", "id is still used"),
            ("tax", "id, amount, rate=1", "", "rate means something else there"),
            ("tax", "id, amount, more", "", "it needs a value for more"),
            ("tax", "id=1, amount", "", "is no list of parameters"),
            ("tax", "id): ...\ndef x(amount", "", "is no list of parameters"),
            ("tax", "id, amount", "other=1", "arguments names other, which is none"),
            ("tax", "id, amount, more", "1", "arguments must be name=expression"),
            ("tax", "id, amount, more", "more=missing", "it would add 1 error"),
            ("fee", "b, a", "", "`@given_one` may hand it to a framework"),
            ("Encoder.default", "more, o", "more=1", "a library"),
            ("Heir", "more", "more=1", "a base class may call its constructor"),
            ("rate", "", "", "rate is no function"),
        ]:
            with refused(root, reason):
                await agent.call("change_signature", symbol=symbol, parameters=parameters, arguments=arguments)
        answer = await agent.call("change_signature", symbol="tax", parameters="(amount, id)")
    assert answer.endswith("note: comments or text in README.md still show it the old way")
    assert (root / "shop.py").read_text().endswith("tax(2, 1)\n")


async def test_a_test_runners_call_cannot_be_given_an_argument(root):
    async with project(root, {"test_shop.py": "def test_tax(): ...\n", "shop.py": "def test_line(): ...\n"}) as agent:
        with refused(root, "a test runner calls test_tax"):
            await agent.call("change_signature", symbol="test_tax", parameters="rate", arguments="rate=1")
        await agent.call("change_signature", symbol="test_line", parameters="rate", arguments="rate=1")


async def test_typescript_with_an_interface_overloads_a_gap_and_a_constructor(root):
    old = {
        "src/till.ts": """
            export interface Rings {
              ring(times: number, loud?: boolean): void;
            }
            export class Till implements Rings {
              constructor(private id: number, name: string) {}
              ring(n: number, loud = false) {}
            }
            export class Big extends Till {
              constructor() { super(1, "big"); }
            }
            export const twice = x => x * 2;
            """,
        "src/use.ts": """
            import { Rings, Till, twice } from "./till";

            const till: Rings = new Till(2, "small");
            till.ring(twice(1));
            till?.ring(2, /* loud */ true);
            """,
    }
    files = {"tsconfig.json": PRESERVE["tsconfig.json"].replace('"types"', '"strict": false, "types"')} | old
    async with project(root, files, "typescript") as agent:
        change = functools.partial(agent.call, "change_signature")
        await change(
            symbol="Rings.ring", parameters="times: number, loud?: boolean, tone?: string", arguments='tone="a"'
        )
        await change(symbol="Till", parameters="name: string, private id: number")
        await change(symbol="twice", parameters="by: number, x", arguments="by=2")
        with refused(root, "id is also a member"):
            await change(symbol="Till", parameters="name: string")
    new = {
        "src/till.ts": """
            export interface Rings {
              ring(times: number, loud?: boolean, tone?: string): void;
            }
            export class Till implements Rings {
              constructor(name: string, private id: number) {}
              ring(n: number, loud = false, tone?: string) {}
            }
            export class Big extends Till {
              constructor() { super("big", 1); }
            }
            export const twice = (by: number, x) => x * 2;
            """,
        "src/use.ts": """
            import { Rings, Till, twice } from "./till";

            const till: Rings = new Till("small", 2);
            till.ring(twice(2, 1), undefined, "a");
            till?.ring(2, /* loud */ true, "a");
            """,
    }
    same(root, new)


async def test_javascript_which_no_checker_guards(root):
    files = {
        "package.json": "{}",
        "sum.js": "function minus(a, b) {\r\n  return a - b;\r\n}\r\nfunction first(a) { return a; }\r\n"
        "module.exports = { minus, first };\r\n",
        "main.js": 'const { minus, first } = require("./sum");\r\nconsole.log(minus(\r\n  3,\r\n  1), [5].map(first));',
    }
    async with project(root, files, "typescript") as agent:
        await agent.call("change_signature", file_path="sum.js", symbol="minus", parameters="b, a")
        with refused(root, "as a value"):  # `map` would pass it an index.
            await agent.call("change_signature", file_path="sum.js", symbol="first", parameters="a, b = 1")
    assert (root / "main.js").read_bytes().endswith(b"minus(\r\n  1,\r\n  3), [5].map(first));")
    assert printed(root, "node", "main.js") == "2 [ 5 ]\n"


async def test_a_type_that_fits_an_interface_without_naming_it(root):
    code = """
        interface Moves { move(x: number, y: number): void }
        export class Car { move(x: number, y: number) { return x - y; } }
        export const car: Moves = new Car();
        car.move(1, 2);
        """
    async with project(root, PRESERVE | {"src/a.ts": code}, "typescript") as agent:
        with refused(root, "one of the two types may stand for the other"):
            await agent.call("change_signature", symbol="Car.move", parameters="y: number, x: number")


async def test_go_with_an_interface_and_names_that_share_a_type(root):
    code = """
        package a

        type Mover interface {{ Move({}) }}
        type Car struct{{ at int }}

        func (c *Car) Move({}) {{ c.at = x - y + len(more) }}

        func Run(m Mover, more []int) {{
        \tm.Move({})
        \t(&Car{{}}).Move({}, more...)
        }}
        """
    old = code.format("dx, dy int, more ...int", "x, y int, more ...int", "1, 2, 3", "4, 5")
    async with project(root, GO_MODULE | {"a.go": old}, "gopls") as agent:
        arguments = {"parameters": "y, x int, by string, more ...int", "arguments": 'by="a,b=c"'}
        await agent.call("change_signature", symbol="Car.Move", **arguments)
    lists = "dy int, dx int, by string, more ...int", "y int, x int, by string, more ...int"
    same(root, {"a.go": code.format(*lists, '2, 1, "a,b=c", 3', '5, 4, "a,b=c"')})


async def test_a_language_without_the_means_says_so(root):
    async with project(root, {"a.lua": "function add(a, b) return a + b end\n"}, "lua") as agent:
        with refused(root, "the gateway cannot change a signature in lua"):
            await agent.call("change_signature", symbol="add", parameters="b, a")


async def test_spread_names_may_stay_while_each_still_reaches_its_parameter(root):
    code = "def send(to, text, via=0, **more):\n    return to, text, via\n\n\nprint(send(1, 2, **{'via': 3}))\n"
    async with project(root, {"post.py": code.replace(", via\n", "\n")}) as agent:
        change = functools.partial(agent.call, "change_signature", symbol="send")
        for parameters in ("to, text, **more", "to, text, via=0, /, **more", "to, text, via=0"):
            with refused(root, "its arguments are spread"):
                await change(parameters=parameters)
        await change(parameters="text, to, via=0, **more")
    assert (root / "post.py").read_text().endswith("print(send(2, 1, **{'via': 3}))\n")


async def test_a_call_through_a_function_that_passes_its_arguments_on(root):
    test = """
        '''For example: price(1, 2)'''
        import asyncio
        import unittest
        from shop import price


        class Test(unittest.TestCase):
            async def test(self):
                self.assertRaisesRegex(TypeError, "x", price, 1, unit=2)
                await asyncio.to_thread(price, 3, 4)
        """
    async with project(root, {"shop.py": PRICE, "test_shop.py": test}) as agent:
        await agent.call("change_signature", symbol="price", parameters="unit: int, count: int")
    same(root, {"test_shop.py": test.replace("1, unit=2", "count=1, unit=2").replace("3, 4", "4, 3")})


async def test_a_script_calls_it_with_a_this(root):
    code = "export function cut(a: number, b: string) {\n  return a + b;\n}\n\ncut.call(null, 1, 'b');\n"
    async with project(root, PRESERVE | {"src/a.ts": code}, "typescript") as agent:
        await agent.call("change_signature", symbol="cut", parameters="b: string, a: number")
    assert (root / "src/a.ts").read_text().endswith("cut.call(null, 'b', 1);\n")


async def test_a_fixtures_result_is_followed_past_another_classes_fixture_and_into_a_local_class(root):
    conftest = """
        import pytest


        class Till:
            def ring(self, a, b): ...


        @pytest.fixture
        def till():
            return Till()
        """
    test = """
        import pytest


        def test_one(till):
            class Clerk:
                def __init__(self, own):
                    done = own.ring(1, 2)

            till.ring(3, 4), Clerk(till)


        class TestOther:
            @pytest.fixture
            def till(self):
                return None
        """
    twice = "def test_two(till):\n    def use(own):\n        own.ring(5, 6)\n\n    use(till), use(None)\n"
    async with project(root, {"conftest.py": conftest, "test_one.py": test, "test_two.py": twice}) as agent:
        change = functools.partial(agent.call, "change_signature", symbol="Till.ring", parameters="b, a")
        with refused(root, "has 1 possible use:\ntest_two.py:3"):
            await change()
        await change(leave="test_two.py")
    same(root, {"test_one.py": test.replace("1, 2", "2, 1").replace("3, 4", "4, 3")})


async def test_an_export_of_a_module_that_is_a_value_may_be_called_through_that(root):
    files = {
        "package.json": '{"type": "module"}',
        "filters.js": "const own = (a, b) => a - b;\nexport const minus = (a, b) => own(a, b);\n",
        "all.js": 'import * as filters from "./filters.js";\n\nObject.values(filters).map((each) => each(2, 1));\n',
    }
    async with project(root, files, "typescript") as agent:
        with refused(root, "all.js:3:15.*its module is used as a value"):
            await agent.call("change_signature", symbol="minus", parameters="b, a")
        await agent.call("change_signature", symbol="own", parameters="b, a")
    same(root, {"filters.js": "const own = (b, a) => a - b;\nexport const minus = (a, b) => own(b, a);\n"})


async def test_a_string_may_look_up_a_scripts_alias_only_if_that_is_exported(root):
    files = {
        "src/a.ts": "export const cut = (a: number, b: number) => a - b;\n",
        "src/b.ts": 'import { cut as t } from "./a";\n\nt(1, 2);\n',
        "src/c.ts": 'import { cut as u } from "./a";\n\nexport { u };\n',
        "src/d.ts": 'export const letters = ["t", "u"];\n',
    }
    async with project(root, PRESERVE | files, "typescript") as agent:
        with refused(root, "has 1 possible use:\nsrc/d.ts:1:31"):
            await agent.call("change_signature", symbol="cut", parameters="b: number, a: number")


async def test_a_default_becomes_a_question_mark_in_an_overload(root):
    code = "export function pad(a: string): string;\nexport function pad(a: unknown) {\n  return a;\n}\n"
    async with project(root, PRESERVE | {"src/a.ts": code}, "typescript") as agent:
        await agent.call("change_signature", symbol="pad", parameters="a: unknown, size = 2, marks: string[] = []")
    code = code.replace("a: string", "a: string, size?: number, marks?: string[]")
    same(root, {"src/a.ts": code.replace("a: unknown", "a: unknown, size = 2, marks: string[] = []")})
