import asyncio
import subprocess
import sys
import threading

import pytest

from axon_nb.models import Reply, resolve
from tests.models.asking import question


class Judge:
    def answer(self, request):
        return 1

    def other(self, request):
        return 2


def test_a_plain_value_cites_nothing_and_a_reply_is_kept():
    answer = resolve(lambda request: request.step).ask(question())
    assert (answer.reply, answer.attach) == (Reply("Price"), False)
    reply = Reply(840, cites=["quote"], confidence=0.5)
    assert resolve(lambda request: reply).ask(question()).reply is reply


def test_streamed_text_reaches_on_text():
    pieces = []
    resolve(lambda request: "all at once").ask(question(stream=True), pieces.append)
    assert pieces == ["all at once"]


def test_async_callables_share_one_loop_even_under_a_running_one():
    async def which_loop(request):
        await asyncio.sleep(0)
        return asyncio.get_running_loop()

    async def cell():
        return resolve(which_loop).ask(question()).reply.value

    assert asyncio.run(cell()) is resolve(which_loop).ask(question()).reply.value


def test_an_async_callable_can_ask_another_model(stub):
    async def doubled(request):
        return 2 * resolve("openai:small").ask(request).reply.value

    assert resolve(doubled).ask(question()).reply.value == 1680


@pytest.mark.parametrize("error", [KeyError("mine"), TimeoutError(), SystemExit(3)])
def test_errors_pass_through_unchanged(error):
    def fails(request):
        raise error

    async def fails_later(request):
        raise error

    for function in (fails, fails_later, fails_later):
        with pytest.raises(type(error)) as caught:
            resolve(function).ask(question())
        assert caught.value is error


def test_an_interrupt_cancels_an_async_callable(interrupt_when):
    started, cancelled = threading.Event(), threading.Event()

    async def slow(request):
        try:
            await asyncio.sleep(0.05)
            started.set()
            await asyncio.sleep(600)
        finally:
            cancelled.set()

    interrupt_when(started)
    with pytest.raises(KeyboardInterrupt):
        resolve(slow).ask(question())
    assert cancelled.wait(30)


def test_a_name_is_the_identity():
    first, second = (lambda request: 1), (lambda request: 2)
    first.name = second.name = "judge-v1"
    assert resolve(first).identity == resolve(second).identity == resolve(first).name == "callable:judge-v1"


def test_without_a_name_the_object_is_the_identity():
    assert len({resolve(lambda request: 1).identity for _ in range(100)}) == 100
    assert len({resolve(Judge().answer).identity for _ in range(100)}) == 100
    judge = Judge()
    assert resolve(judge.answer).identity == resolve(judge.answer).identity != resolve(judge.other).identity
    assert resolve(judge.answer).name == "callable:answer"


def test_another_process_has_other_identities():
    program = "from axon_nb.models import resolve; print(resolve(repr).identity)"
    theirs = subprocess.check_output([sys.executable, "-c", program], text=True).strip()
    assert theirs.startswith("callable:repr")
    assert theirs != resolve(repr).identity
