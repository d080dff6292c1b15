"""A warm call in a generated project of 20,000 files, beside one in a project of 20, with 256 file descriptors."""

import resource
from pathlib import Path

from benchmarks.measure import GATEWAY, Mcp, Table, medians, megabytes, scratch, seconds


def generate(root: Path, files: int) -> Path:
    for number in range(files):
        folder = root / f"package{number // 20}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"module{number}.py").write_text(f"def function{number}(n: int) -> int:\n    return n\n")
    (root / "main.py").write_text("from package0.module0 import function0\n\nfunction0(1)\n")
    return root


def main() -> None:
    table = Table("At size")
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    with scratch() as folder:
        small, large = (generate(folder / str(files), files) for files in (20, 20_000))
        command = [GATEWAY, "serve", "--server", "ty"]
        with Mcp(command, small).initialize() as few, Mcp(command, large).initialize() as many:
            for what, tool, arguments in [
                ("hover", "get_info_on_location", {"file_path": "main.py", "line": 3, "column": 1}),
                ("definition by name alone", "find_definition", {"symbol": "function0"}),
                ("diagnostics", "get_diagnostics", {"file_path": "main.py"}),
            ]:
                assert few.call(tool, **arguments) == many.call(tool, **arguments)
                samplers = [lambda e=each, t=tool, a=arguments: seconds(lambda: e.call(t, **a)) for each in (many, few)]
                among_many, among_few = medians(500, *samplers)
                measured = f"{among_many * 1e3:.2f} ms, among 20 {among_few * 1e3:.2f} ms"
                table.row(f"Warm {what} among 20,000 files", measured, "within 20 %", among_many <= 1.2 * among_few)
            memory = megabytes(many.process.pid)
            table.row("Our memory there", f"{memory:.0f} MB", "under 100 MB", memory < 100)
    table.finish()


if __name__ == "__main__":
    main()
