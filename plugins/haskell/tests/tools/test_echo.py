"""`echo`."""

from gateway.testing import open_gateway


async def test_a_message_comes_back_as_it_was_sent(tmp_path):
    async with open_gateway(tmp_path, "haskell") as gateway:
        for message in ("Hello", "", " é 😀\r\n{two} "):
            assert await gateway.call("echo", message=message) == f"Echo: {message}"
