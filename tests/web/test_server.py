import asyncio

import aiohttp
import pytest

import demoreel
from demoreel.web.tabs import MOST_TABS


def test_only_the_link_itself_is_served():
    async def status(url, **headers):
        async with aiohttp.ClientSession() as session, session.get(url, headers=headers) as reply:
            return reply.status

    with demoreel.PlayPage(port=0) as page:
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


@pytest.mark.parametrize(
    "headers", [{"Host": "elsewhere.invalid"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:9"}]
)
def test_a_websocket_is_checked_like_a_page(headers):
    async def connect(url):
        async with aiohttp.ClientSession() as session:
            await session.ws_connect(url, headers=headers)

    refusal = pytest.raises(aiohttp.WSServerHandshakeError, match="403")
    with demoreel.PlayPage(port=0) as page, refusal:
        asyncio.run(connect(f"{page.url}socket"))


def test_tabs_are_limited_and_one_that_never_answers_is_sent_little():
    async def visit(page):
        async with aiohttp.ClientSession() as session:
            tabs = [await session.ws_connect(f"{page.url}socket") for _ in range(MOST_TABS + 1)]
            assert (await tabs[-1].receive(60)).data == 4001
            for number in range(4):
                page.announce(f"number {number}")
                await tabs[0].receive(60)
            for number in range(4, 20):
                page.announce(f"number {number}")
            await asyncio.to_thread(page._server.run, asyncio.sleep(0))
            await tabs[0].send_json({"type": "drawn", "attempt": 0, "step": 0, "updates": 4})
            return (await tabs[0].receive(60)).data

    with demoreel.PlayPage(port=0) as page:
        assert b"number 19" in asyncio.run(visit(page))
