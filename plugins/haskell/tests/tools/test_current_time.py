"""`current_time`."""

import datetime

from gateway.testing import open_gateway


async def test_the_time_is_now_in_utc(tmp_path):
    async with open_gateway(tmp_path, "haskell") as gateway:
        before = datetime.datetime.now(datetime.UTC).replace(tzinfo=None)
        told = await gateway.call("current_time")
        assert 0 <= (datetime.datetime.strptime(told, "Current time: %Y-%m-%d %H:%M:%S.%f UTC") - before).seconds < 200
