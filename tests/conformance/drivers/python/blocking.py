"""Answers the harness through `pinfold`: on the main thread if that is free, and else on another.

A cancel is Ctrl-C, so it reaches the call on the main thread.
"""

import os
import queue
import signal
import sys
import threading

from translate import LENGTHS, Calls, connect, error_reply, parse

import pinfold

calls = Calls(pinfold, iter, next)
harness = connect()
sending = threading.Lock()
main_is_busy = threading.Lock()
for_main = queue.SimpleQueue()
interruptible = {"id": None}


def answer(request, body):
    try:
        return calls.reply(request, calls.make(request, body))
    except (Exception, KeyboardInterrupt) as error:
        return error_reply(request, error)


def send(reply):
    with sending:
        harness.sendall(reply)


def answer_aside(request, body):
    send(answer(request, body))


def press_ctrl_c():
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        # As a terminal does: to the process, where raise_signal would pick this thread.
        os.kill(os.getpid(), signal.SIGINT)


def read_requests():
    with harness.makefile("rb") as requests:
        while lengths := requests.read(LENGTHS.size):
            text, body = map(requests.read, LENGTHS.unpack(lengths))
            request = parse(text)
            if request["op"] == "cancel":
                assert request["target"] == interruptible["id"], "only the main thread has Ctrl-C"
                press_ctrl_c()
            if request["op"] in ("hello", "cancel"):
                answer_aside(request, body)
            elif main_is_busy.acquire(blocking=False):
                interruptible["id"] = request["id"]
                for_main.put((request, body))
            else:
                threading.Thread(target=answer_aside, args=(request, body), daemon=True).start()
    for_main.put(None)


threading.Thread(target=read_requests, daemon=True).start()
with harness:
    while work := for_main.get():
        reply = answer(*work)
        main_is_busy.release()
        send(reply)
