"""After 20 renames and 5 file moves in a real project, its own type checker must find what it found before.

The names and files are a seeded draw from those that other files use. The checker runs from its command line, apart
from the gateway. Its findings are compared by file and rule, with the moved files under their old names.
"""

import json
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

from benchmarks.direct import SETUPS
from benchmarks.measure import GATEWAY, Mcp, Table, project, scratch

SOURCES = {
    "rich": ("rich/*.py", r"(?m)^(?:def|class) ([A-Za-z]\w{5,})", "from .{stem} import"),
    "rxjs": ("src/internal/*/*.ts", r"(?m)^export (?:function|class) (\w{6,})", "/{stem}';"),
}


def findings(server: str, root: Path) -> Counter[tuple[str, str]]:
    def printed(*command: str) -> str:
        return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout

    if server == "pyright":
        items = json.loads(printed("pyright", "--outputjson"))["generalDiagnostics"]
        return Counter((str(Path(item["file"]).relative_to(root)), item.get("rule", "")) for item in items)
    if server == "ty":
        return Counter(
            re.findall(r"(?m)^(\S+?):\d+:\d+: \w+\[(.*?)\]", printed("ty", "check", "--output-format", "concise"))
        )
    return Counter(
        re.findall(r"(?m)^(\S+?)\(\d+,\d+\): error (TS\d+)", printed("tsc", "--noEmit", "--incremental", "false"))
    )


def succeeded(answer: str, first_word: str) -> bool:
    """An edit that is written may still be `incomplete:`, for a string that holds the old name."""
    if not (done := any(line.startswith(first_word) for line in answer.splitlines()[:2])):
        print(answer[:500])
    return done


def main() -> None:
    table = Table("Never a damaged file")
    with scratch() as folder:
        for setup in SETUPS:
            root, chance = project(setup.project, folder / setup.server), random.Random(1)
            pattern, definition, importing = SOURCES[setup.project]
            texts = {str(path.relative_to(root)): path.read_text() for path in sorted(root.glob(pattern))}
            names = [
                (file, text[: found.start()].count("\n") + 1, found[1])
                for file, text in texts.items()
                for found in re.finditer(definition, text)
                if sum(bool(re.search(rf"\b{found[1]}\b", other)) for other in texts.values()) > 2
            ]
            imported = [
                file for file in texts if any(importing.format(stem=Path(file).stem) in text for text in texts.values())
            ]
            before, done, moved = findings(setup.server, root), Counter[str](), {}
            with Mcp([GATEWAY, "serve", "--server", setup.server], root).initialize() as gateway:
                for file, line, name in chance.sample(
                    list({name: (file, line, name) for file, line, name in names}.values()), 20
                ):
                    answer = gateway.call(
                        "rename_symbol", file_path=file, line=line, symbol=name, new_name=f"{name}Anew", force=True
                    )
                    done["renames"] += succeeded(answer, "renamed")
                for file in chance.sample(imported, 5):
                    new = str(Path(file).parent / "moved" / f"new_{Path(file).name}")
                    answer = gateway.call("rename_file", file_path=file, new_path=new, force=True)
                    done["moves"] += succeeded(answer, "moved")
                    moved[new] = file
            after = Counter((moved.get(file, file), rule) for file, rule in findings(setup.server, root).elements())
            measured = (
                f"{done['renames']} renames, {done['moves']} moves; {before.total()} findings, then {after.total()}"
            )
            table.row(setup.name, measured, "20 and 5; the same findings", after == before and done.total() == 25)
            if after != before:
                print("added:", after - before, "removed:", before - after)
    table.finish()


if __name__ == "__main__":
    main()
