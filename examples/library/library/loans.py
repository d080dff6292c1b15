from dataclasses import dataclass
from datetime import date


@dataclass
class Loan:
    title: str
    due: date

    def days_late(self, today: date) -> int:
        return max((today - self.due).days, 0)
