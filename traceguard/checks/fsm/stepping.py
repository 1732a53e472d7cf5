"""The kernel that steps golden machines beside a design, one for each key.

A machine has a *slot* of memory, with a *queue* of the edges whose events the design need not show yet, and
some *guesses*. A guess is the golden state before the queue, and how many of its edges the design has shown.
There is one guess, but in mid-traffic or after a fault, until what the design shows has ruled out the others.
"""

from __future__ import annotations

from traceguard.kernels import Bytes, Indexes, Ints, inline, kernel

NONE, SEVERAL = -1, -2  # in place of a state, an arc or an event

# What an edge asks for. The first two come before it is judged, and the last two after.
FORGET, PULSE, SKIP, RESET, LOSE = 1, 2, 4, 8, 16

# The table: this header; each state's first arc, and one past the last; each arc's event, guard and target.
STATES, INITIAL, LATENCY, EVENTS, NEEDS_ARC, TRUTH_WORDS, FIT_WORDS, SLOT_SIZE, QUEUE_AT, ARCS_AT = range(10)
FIRST_ARCS = 10

# The run: what all slots share; the trail that led to the first fault; how often each arc was taken.
EPOCH, IS_RESET, JUDGED_FROM, LAST_RESET, PULSES, STEPS, FAULTS, NEW_FAULTS, FIRST_TRAIL = range(9)
TRAIL_SIZE = 5  # one entry is always being overwritten
ARC_BITS = 20  # an entry of a trail is (tick + 1) << ARC_BITS | arc
TAKEN = FIRST_TRAIL + TRAIL_SIZE

# A slot: this header; its trail of state changes; its guesses; its queue.
_EPOCH, _PULSES, _JUDGED_FROM, _IS_LOST, _GUESSES, _QUEUED, _TRAIL_END, _TRAIL = range(8)
FIRST_GUESS = _TRAIL + TRAIL_SIZE
_TICK, _TIME, TRUTHS = range(3)  # an entry of the queue

# A fault. The fields before ROW tell one faulty arc from another.
CAUSE, SOURCE, ARC, EVENT, EXPECTED, ACTUAL, ROW, START_TICK, START_TIME, FAULT_SIZE = range(10)
DIVERGED, NOT_RESET, UNEXPLAINED, UNEXPECTED = range(4)


@kernel
def step_machines(
    table: Ints,
    run: Ints,
    memory: Ints,
    rows: int,
    first_tick: int,
    times: Ints,
    control: Bytes,
    slots: Indexes,
    truths: Ints,
    seen: Ints,
    golden: Indexes,
    faults: Ints,
) -> int:
    """Step through the edges of a block, and return the number of new faults."""
    # `truths` has a bit for each condition. `seen` is a state's number, or has a bit for each that fits.
    run[NEW_FAULTS] = 0
    is_simple = table[LATENCY] == 1 and table[TRUTH_WORDS] == 1 and not table[NEEDS_ARC]
    for row in range(rows):
        tick, asked, golden[row] = first_tick + row, control[row], NONE
        slot = slots[row] * table[SLOT_SIZE]
        if is_simple and not asked and _agrees(table, run, memory, slot, seen, row):
            entry = slot + table[QUEUE_AT]
            memory[entry + _TICK], memory[entry + _TIME] = tick, times[row]
            memory[entry + TRUTHS] = truths[row]
            golden[row] = memory[slot + FIRST_GUESS]
            continue
        if asked & FORGET:
            _new_epoch(run, 0, tick + table[LATENCY] - 1)
        if asked & PULSE:
            run[PULSES] += 1
        if not asked & SKIP:
            _judge(table, run, memory, slot, tick, seen, row, golden, faults)
            _enqueue(table, memory, slot, tick, times[row], truths, row)
            if table[NEEDS_ARC] and not asked & RESET:
                _demand_an_arc(table, run, memory, slot, row, faults)
        if asked & RESET:
            is_held = run[IS_RESET] and run[LAST_RESET] == tick - 1
            _new_epoch(run, 1, run[JUDGED_FROM] if is_held else tick + table[LATENCY])
            run[LAST_RESET] = tick
        elif asked & LOSE:
            _new_epoch(run, 0, tick + table[LATENCY])
    return run[NEW_FAULTS]


@inline
def _new_epoch(run: Ints, is_reset: int, judged_from: int) -> None:
    """Make every slot start afresh when it is next addressed."""
    run[EPOCH] += 1
    run[IS_RESET], run[JUDGED_FROM] = is_reset, judged_from


@inline
def _agrees(table: Ints, run: Ints, memory: Ints, slot: int, seen: Ints, row: int) -> bool:
    """Do the work of `_judge` for nearly every edge: one guess, one edge in the queue, and no fault."""
    is_stale = (memory[slot + _EPOCH] ^ run[EPOCH]) | (memory[slot + _PULSES] ^ run[PULSES])
    if is_stale | (memory[slot + _GUESSES] ^ 1) | memory[slot + _IS_LOST]:
        return False
    state, entry = memory[slot + FIRST_GUESS], slot + table[QUEUE_AT]
    arc = _arc(table, state, memory, entry)
    target = _target(table, arc, state)
    if not _fits(table, seen, row, target):
        return False
    memory[slot + FIRST_GUESS] = target
    run[STEPS] += arc != NONE
    _note(run, memory, slot, entry, arc, target != state)
    return True


@inline
def _judge(
    table: Ints,
    run: Ints,
    memory: Ints,
    slot: int,
    tick: int,
    seen: Ints,
    row: int,
    golden: Indexes,
    faults: Ints,
) -> None:
    if memory[slot + _EPOCH] != run[EPOCH]:
        memory[slot + _EPOCH], memory[slot + _PULSES], memory[slot + _IS_LOST] = run[EPOCH], run[PULSES], 0
        _restart(table, memory, slot, run[IS_RESET], run[JUDGED_FROM], seen, row)
    elif not memory[slot + _GUESSES]:
        _restart(table, memory, slot, 0, tick, seen, row)
    due = 0
    while due < memory[slot + _QUEUED] and tick - memory[_entry(table, slot, due) + _TICK] >= table[LATENCY]:
        due += 1
    if tick >= memory[slot + _JUDGED_FROM]:
        guesses = _follow(table, run, memory, slot, due, seen, row, golden)
    else:
        guesses = memory[slot + _GUESSES] * (_fitting(table, seen, row, NONE) != NONE)
    if memory[slot + _PULSES] != run[PULSES]:
        memory[slot + _PULSES] = run[PULSES]
        if _fits(table, seen, row, table[INITIAL]):
            guesses, golden[row] = _guess(memory, slot, guesses, table[INITIAL], 0), NONE
    if guesses:
        memory[slot + _GUESSES], memory[slot + _IS_LOST] = guesses, 0
        _dequeue(table, memory, slot, due)
        return
    is_lost = _fitting(table, seen, row, NONE) == NONE
    if not (is_lost and memory[slot + _IS_LOST]):  # staying in an illegal state is the same fault
        golden[row] = _blame(table, run, memory, slot, due, seen, row, faults)
    memory[slot + _IS_LOST] = is_lost
    _restart(table, memory, slot, 0, tick + table[LATENCY] - 1, seen, row)


@inline
def _restart(
    table: Ints, memory: Ints, slot: int, is_reset: int, judged_from: int, seen: Ints, row: int
) -> None:
    guesses = 0
    for state in range(table[STATES]):
        may_be = table[LATENCY] > 1 or _fits(table, seen, row, state)
        if state == table[INITIAL] if is_reset else may_be:
            guesses = _guess(memory, slot, guesses, state, 0)
    memory[slot + _GUESSES], memory[slot + _QUEUED], memory[slot + _JUDGED_FROM] = guesses, 0, judged_from
    for place in range(TRAIL_SIZE):
        memory[slot + _TRAIL + place] = 0


@inline
def _follow(
    table: Ints, run: Ints, memory: Ints, slot: int, due: int, seen: Ints, row: int, golden: Indexes
) -> int:
    """Move each guess past the `due` edges, and on until it fits. Returns how many are left."""
    guesses, left = memory[slot + _GUESSES], 0
    for guess in range(guesses):
        state = settled = memory[slot + FIRST_GUESS + 2 * guess]
        shown, place = max(due, memory[slot + FIRST_GUESS + 2 * guess + 1]), 0
        while place < memory[slot + _QUEUED] and (place < shown or not _fits(table, seen, row, state)):
            entry = _entry(table, slot, place)
            arc = _arc(table, state, memory, entry)
            target = _target(table, arc, state)
            if place < due:
                settled = target
                run[STEPS] += arc != NONE
                if guesses == 1:
                    _note(run, memory, slot, entry, arc, target != state)
            state = target
            place += 1
        if _fits(table, seen, row, state):
            golden[row] = state if not left or golden[row] == state else NONE
            left = _guess(memory, slot, left, settled, place - due)
    return left


@inline
def _blame(
    table: Ints, run: Ints, memory: Ints, slot: int, due: int, seen: Ints, row: int, faults: Ints
) -> int:
    """Record the first change that the design has not shown or, with none, an edge that it was to ignore."""
    state, shown = memory[slot + FIRST_GUESS], memory[slot + FIRST_GUESS + 1]
    cause, source, arc, blamed, expected = UNEXPLAINED, NONE, NONE, NONE, NONE
    if memory[slot + _GUESSES] == 1 and not memory[slot + _QUEUED]:
        cause, expected = NOT_RESET, state
    elif memory[slot + _GUESSES] == 1:
        for place in range(memory[slot + _QUEUED]):
            entry = _entry(table, slot, place)
            taken = _arc(table, state, memory, entry)
            target = _target(table, taken, state)
            if place >= due:
                _note(run, memory, slot, entry, taken, target != state)
            if place >= shown and (target != state or _event(table, memory, blamed) == NONE):
                cause, source, arc, blamed, expected = DIVERGED, state, taken, entry, target
                if target != state:
                    break
            state = target
    fault = _record(table, run, memory, slot, blamed, row, faults)
    faults[fault + CAUSE], faults[fault + SOURCE], faults[fault + ARC] = cause, source, arc
    faults[fault + EXPECTED], faults[fault + ACTUAL] = expected, _fitting(table, seen, row, source)
    return expected


@inline
def _demand_an_arc(table: Ints, run: Ints, memory: Ints, slot: int, row: int, faults: Ints) -> None:
    """Record this edge's event if no guess has an arc for it."""
    newest, guesses = _entry(table, slot, memory[slot + _QUEUED] - 1), memory[slot + _GUESSES]
    if not guesses or _event(table, memory, newest) == NONE:
        return
    state = NONE
    for guess in range(guesses):
        state = memory[slot + FIRST_GUESS + 2 * guess]
        for place in range(memory[slot + _QUEUED] - 1):
            state = _target(table, _arc(table, state, memory, _entry(table, slot, place)), state)
        if _arc(table, state, memory, newest) != NONE:
            return
    state = state if guesses == 1 else SEVERAL
    fault = _record(table, run, memory, slot, newest, row, faults)
    faults[fault + CAUSE], faults[fault + ARC] = UNEXPECTED, NONE
    faults[fault + SOURCE] = faults[fault + EXPECTED] = faults[fault + ACTUAL] = state


@inline
def _record(table: Ints, run: Ints, memory: Ints, slot: int, entry: int, row: int, faults: Ints) -> int:
    """Begin a fault that goes back to an entry of the queue, if any. Returns its place."""
    if not run[FAULTS]:
        for place in range(TRAIL_SIZE):
            run[FIRST_TRAIL + place] = memory[slot + _TRAIL + place] * (place != memory[slot + _TRAIL_END])
    fault = run[NEW_FAULTS] * FAULT_SIZE
    run[FAULTS] += 1
    run[NEW_FAULTS] += 1
    faults[fault + ROW], faults[fault + EVENT] = row, _event(table, memory, entry)
    faults[fault + START_TICK] = NONE if entry == NONE else memory[entry + _TICK]
    faults[fault + START_TIME] = NONE if entry == NONE else memory[entry + _TIME]
    return fault


@inline
def _note(run: Ints, memory: Ints, slot: int, entry: int, arc: int, moves: int) -> None:
    """Count an arc, and keep it in the trail if it changes the state. Traffic is random, so no branches."""
    run[TAKEN + 1 + arc] += 1
    end = memory[slot + _TRAIL_END]
    memory[slot + _TRAIL + end] = ((memory[entry + _TICK] + 1) << ARC_BITS) + arc
    end += moves
    memory[slot + _TRAIL_END] = end * (end < TRAIL_SIZE)


@inline
def _guess(memory: Ints, slot: int, guesses: int, state: int, shown: int) -> int:
    """Add to the first `guesses`, and return their new count. The guess that has shown less allows more."""
    for at in range(slot + FIRST_GUESS, slot + FIRST_GUESS + 2 * guesses, 2):
        if memory[at] == state:
            memory[at + 1] = min(memory[at + 1], shown)
            return guesses
    at = slot + FIRST_GUESS + 2 * guesses
    memory[at], memory[at + 1] = state, shown
    return guesses + 1


@inline
def _entry(table: Ints, slot: int, place: int) -> int:
    return slot + table[QUEUE_AT] + place * (TRUTHS + table[TRUTH_WORDS])


@inline
def _enqueue(table: Ints, memory: Ints, slot: int, tick: int, time: int, truths: Ints, row: int) -> None:
    entry, words = _entry(table, slot, memory[slot + _QUEUED]), table[TRUTH_WORDS]
    memory[slot + _QUEUED] += 1
    memory[entry + _TICK], memory[entry + _TIME] = tick, time
    for word in range(words):
        memory[entry + TRUTHS + word] = truths[row * words + word]


@inline
def _dequeue(table: Ints, memory: Ints, slot: int, count: int) -> None:
    start, kept = _entry(table, slot, 0), _entry(table, slot, count)
    for word in range(_entry(table, slot, memory[slot + _QUEUED]) - kept):
        memory[start + word] = memory[kept + word]
    memory[slot + _QUEUED] -= count


@inline
def _bit(words: Ints, at: int, bit: int) -> int:
    return (words[at + (bit >> 6)] >> (bit & 63)) & 1


@inline
def _arc(table: Ints, state: int, memory: Ints, entry: int) -> int:
    """Find the state's first arc that applies at an edge."""
    found = NONE
    for arc in range(table[FIRST_ARCS + state + 1] - 1, table[FIRST_ARCS + state] - 1, -1):
        needs = table[ARCS_AT] + 3 * arc
        applies = _bit(memory, entry + TRUTHS, table[needs]) & _bit(memory, entry + TRUTHS, table[needs + 1])
        found += applies * (arc - found)
    return found


@inline
def _target(table: Ints, arc: int, state: int) -> int:
    return state + (arc != NONE) * (table[table[ARCS_AT] + 3 * arc + 2] - state)


@inline
def _event(table: Ints, memory: Ints, entry: int) -> int:
    """Find the first event that is true at an edge."""
    for event in range(0 if entry == NONE else table[EVENTS]):
        if _bit(memory, entry + TRUTHS, event):
            return event
    return NONE


@inline
def _fits(table: Ints, seen: Ints, row: int, state: int) -> bool:
    if table[FIT_WORDS]:
        return _bit(seen, row * table[FIT_WORDS], state) == 1
    return seen[row] == state


@inline
def _fitting(table: Ints, seen: Ints, row: int, likeliest: int) -> int:
    """Find the state that the design shows."""
    found = NONE
    for state in range(table[STATES]):
        if _fits(table, seen, row, state):
            if state == likeliest:
                return state
            found = state if found == NONE else SEVERAL
    return found
