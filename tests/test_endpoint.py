"""Endpoints that answer, but not as they should."""

import httpx2
import pytest
from openai import AsyncOpenAI

from byname.errors import BynameError
from byname.models.completions import Completions
from byname.models.dialog import Message


async def ask(status, body):
    transport = httpx2.MockTransport(lambda _: httpx2.Response(status, text=body))
    http = httpx2.AsyncClient(transport=transport)
    client = AsyncOpenAI(base_url="http://localhost", api_key="k", http_client=http, max_retries=0)
    model = Completions(client, "m", where="The mock")
    return [piece async for piece in model.stream([Message("user", "Hello")], "cache", 10)]


@pytest.mark.parametrize(
    ("status", "body"),
    [(200, "<html></html>"), (200, "data: {\n\n"), (401, "no\nentry"), (500, "")],
)
async def test_a_bad_answer_is_one_line(status, body):
    with pytest.raises(BynameError, match=r"^The mock did not answer: .*\Z"):
        await ask(status, body)


async def test_chunks_with_no_text_are_passed_over():
    chunks = ['{"choices": [{}]}', "{}", "3", '{"choices": [{"delta": {"content": "Hi"}}]}']
    assert await ask(200, "".join(f"data: {chunk}\n\n" for chunk in chunks)) == ["Hi"]
