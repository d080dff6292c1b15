from datetime import date

from library.loans import Loan


def test_an_early_return_is_not_late():
    assert Loan("Emma", date(2030, 1, 4)).days_late(date(2030, 1, 1)) == 0
