import asyncio
import threading

from byname.processes.scheduler import Priority, Scheduler


async def test_work_runs_one_at_a_time_and_the_most_urgent_first():
    scheduler, order = Scheduler(), []

    async def work(priority):
        async with scheduler.cores(priority):
            order.append(priority)
            await asyncio.sleep(0)
            order.append(priority)

    async with asyncio.TaskGroup() as tasks, scheduler.cores(Priority.REPLY):
        for priority in reversed(Priority):
            tasks.create_task(work(priority))
        await asyncio.sleep(0)
        assert order == []
    assert order == sorted([*Priority] * 2)


async def test_a_reply_runs_beside_background_work_that_will_not_end():
    scheduler = Scheduler()
    async with asyncio.timeout(5), scheduler.cores(Priority.MANAGEMENT):
        assert await scheduler.run(Priority.REPLY, lambda: "answered") == "answered"


async def test_a_cancelled_model_keeps_the_cores_until_its_thread_returns():
    scheduler, release, order = Scheduler(), threading.Event(), []
    first = asyncio.create_task(
        scheduler.run(Priority.REPLY, lambda: order.append(release.wait(5)))
    )
    waiting = [
        asyncio.create_task(scheduler.run(Priority.MANAGEMENT, lambda n=n: order.append(n)))
        for n in ("cancelled", "next")
    ]
    await asyncio.sleep(0)
    first.cancel()
    waiting[0].cancel()
    await asyncio.sleep(0.02)
    release.set()
    await waiting[1]
    assert order == [True, "next"]
