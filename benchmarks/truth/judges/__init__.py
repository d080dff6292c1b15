"""The judge of each language."""

from collections.abc import Callable
from pathlib import Path

from benchmarks.truth.judges.compilers import Go, TypeScript
from benchmarks.truth.judges.indexes import Cpp, Java
from benchmarks.truth.judges.judge import Judge
from benchmarks.truth.judges.python import Python
from benchmarks.truth.judges.rust import Rust
from benchmarks.truth.projects import Project

JUDGES: dict[str, Callable[[Project, Path], Judge]] = {
    "python": Python,
    "typescript": TypeScript,
    "go": Go,
    "rust": Rust,
    "cpp": Cpp,
    "java": Java,
}
