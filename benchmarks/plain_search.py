"""Breadth-first search of independent four-phase links in plain Python: `plain_search.py LINKS WORDS`"""

import sys
from collections import deque

IDLE, REQ, WAIT_LOW = range(3)
WAIT, ACKED = range(2)


def successors(state, words):
    for at in range(0, len(state), 6):
        requester, completer, req, ack, sent, captured = state[at : at + 6]
        before, after = state[:at], state[at + 6 :]
        if requester == IDLE and sent < words:
            yield (*before, REQ, completer, 1, ack, sent + 1, captured, *after)
        elif requester == REQ and ack:
            yield (*before, WAIT_LOW, completer, 0, ack, sent, captured, *after)
        elif requester == WAIT_LOW and not ack:
            yield (*before, IDLE, completer, req, ack, sent, captured, *after)
        if completer == WAIT and req:
            assert requester == REQ
            yield (*before, requester, ACKED, req, 1, sent, captured + 1, *after)
        elif completer == ACKED and not req:
            yield (*before, requester, WAIT, req, 0, sent, captured, *after)


def search(links, words):
    start = (0,) * (6 * links)
    parents, queue = {start: None}, deque([start])
    while queue:
        state, is_stuck = queue.popleft(), True
        for successor in successors(state, words):
            is_stuck = False
            if successor not in parents:
                parents[successor] = state
                queue.append(successor)
        assert not is_stuck or set(state[4::6] + state[5::6]) == {words}
    return len(parents)


if __name__ == "__main__":
    print(search(*map(int, sys.argv[1:])))
