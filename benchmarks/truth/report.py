"""A table of figures, followed by the cases behind them."""

from benchmarks.measure import Table


class Report(Table):
    def __init__(self, title: str) -> None:
        super().__init__(title)
        self._cases: dict[str, list[str]] = {}

    def figure(self, what: str, measured: str) -> None:
        """A row that has no target."""
        print(f"| {what} | {measured} | | |", flush=True)

    def case(self, heading: str, text: str) -> None:
        self._cases.setdefault(heading, []).append(text)

    def close(self) -> bool:
        """Print the cases, and tell whether every target was met."""
        for heading, cases in self._cases.items():
            print(f"\n### {heading}\n", *(f"- {case}" for case in cases), sep="\n", flush=True)
        return not self._missed


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.1%})" if whole else "0 of 0"
