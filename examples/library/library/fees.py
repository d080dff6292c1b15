from datetime import date

from library.loans import Loan


def fee(loan: Loan, today: date) -> int:
    """The fee for a late book, in cents."""
    return 20 * loan.days_late(today)


def weeks(days: int) -> int:
    return (days + 6) // 7


def weekly_fee(loan: Loan, today: date) -> int:
    return 100 * weeks(loan.days_late(today))
