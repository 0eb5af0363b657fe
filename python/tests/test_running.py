"""A call shares its process: with other threads, with signals, and with a callback."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import stagefit

TIMEOUT = 100
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


class AbortError(Exception):
    pass


def test_progress_converges_to_the_result_on_the_callers_thread(instances):
    events = []
    result = stagefit.solve(instances / "router", progress=lambda it: events.append((it, threading.current_thread())))
    steps, threads = zip(*events, strict=True)
    assert set(threads) == {threading.current_thread()}
    assert len(steps) > 1 and steps[-1] == stagefit.Progress(result.stages, result.lower_bound)


def test_every_function_reports_the_same_progress_type(instances):
    events = []
    table_count = len(stagefit.capacity(instances / "firewall.json", progress=events.append).tables)
    assert events[-1] == stagefit.Progress(finished_count=table_count, total_count=table_count)
    edits = stagefit.plan(instances / "firewall.json", 2, progress=events.append).edits
    assert events[-1].lower_bound <= len(edits) <= events[-1].edits
    stagefit.what_if(instances / "firewall.json", progress=events.append)
    assert events[-1].finished_count == events[-1].total_count > table_count
    assert {type(event) for event in events} == {stagefit.Progress}


def test_an_exception_of_the_callback_ends_the_call(hard_program):
    def abort(progress):
        raise AbortError(progress)

    for program in hard_program, {"blocks": [{"name": "a"}]}:
        started = time.monotonic()
        with pytest.raises(AbortError):
            stagefit.solve(program, time_limit=TIMEOUT, progress=abort)
        assert time.monotonic() - started < TIMEOUT / 10


def test_at_the_time_limit_it_returns_the_incumbent(hard_program):
    result = stagefit.solve(hard_program, time_limit=0.1)
    assert (result.status, result.lower_bound) == ("feasible", 100)
    assert stagefit.verify(hard_program, result).valid


def test_other_threads_run_and_solve_meanwhile(hard_program, instances):
    has_begun = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        long = pool.submit(stagefit.solve, hard_program, time_limit=2, threads=1, progress=lambda _: has_begun.set())
        assert has_begun.wait(TIMEOUT)
        assert stagefit.solve(instances / "router", threads=1).stages == 42
        assert not long.done()
        assert long.result().status == "feasible"


@on_linux
@pytest.mark.parametrize("engine", ["both", "ilp"])
def test_ctrl_c_ends_the_call_and_leaves_no_thread(hard_program, engine):
    threads, started = set(os.listdir("/proc/self/task")), time.monotonic()
    timer = threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT])
    # A job in the background ignores the signal.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            stagefit.solve(hard_program, time_limit=TIMEOUT, engine=engine)
    finally:
        timer.join()
        signal.signal(signal.SIGINT, previous_handler)
    assert time.monotonic() - started < TIMEOUT / 5
    time.sleep(0.05)  # The kernel lists a thread for a moment after it is joined.
    assert set(os.listdir("/proc/self/task")) <= threads


@on_linux
def test_ctrl_c_makes_the_command_print_the_incumbent(hard_program, executable):
    Path("p.json").write_text(json.dumps(hard_program))
    arguments = [executable, "solve", "p.json", "--json", "--time-limit", str(TIMEOUT)]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        # Python catches SIGINT from its start, but only the command catches SIGTERM.
        while not get_caught_signals(process.pid) & 1 << (signal.SIGTERM - 1):
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        printed, _ = process.communicate(timeout=TIMEOUT / 5)
    assert (process.returncode, json.loads(printed)["status"]) == (130, "feasible")


def get_caught_signals(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("SigCgt:")[1].split()[0], 16)
