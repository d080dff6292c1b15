from datetime import date

from library.fees import fee
from library.loans import Loan


def reminder(loan: Loan, today: date) -> str:
    return f"{loan.title}: the fee is {fee(loan, today)} cents"


if __name__ == "__main__":
    print(reminder(Loan("Emma", date(2030, 1, 1)), date.today()))
