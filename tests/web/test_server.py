import asyncio

import aiohttp
import pytest

import demoreel


def test_only_the_link_itself_is_served():
    async def status(url, **headers):
        async with aiohttp.ClientSession() as session, session.get(url, headers=headers) as reply:
            return reply.status

    with demoreel.PlayPage() as page:
        root = page.url.rsplit("/", 2)[0]
        assert root.startswith("http://127.0.0.1:")
        assert asyncio.run(status(page.url)) == 200
        assert asyncio.run(status(page.url, Host="localhost:9")) == 200
        assert asyncio.run(status(f"{page.url}..%2Fplay.py")) == 404
        for url, headers in [
            (f"{root}/", {}),
            (f"{root}/guess/socket", {}),
            (page.url, {"Host": "elsewhere.invalid"}),
            (f"{page.url}socket", {"Origin": "http://elsewhere.invalid"}),
        ]:
            assert asyncio.run(status(url, **headers)) == 403


@pytest.mark.parametrize("message", ["{", '{"type": "move", "x": 1e99, "y": 0}', " " * 9999])
def test_a_bad_message_closes_only_its_connection(message):
    async def close_code(url):
        async with aiohttp.ClientSession() as session, session.ws_connect(url) as socket:
            await socket.send_str(message)
            return (await socket.receive(10)).data

    with demoreel.PlayPage() as page:
        for _ in range(2):
            assert asyncio.run(close_code(f"{page.url}socket")) in (1003, 1009)
