from datetime import date

from library.fees import fee
from library.loans import Loan


def test_three_days_late():
    assert fee(Loan("Emma", date(2030, 1, 1)), date(2030, 1, 4)) == 60
