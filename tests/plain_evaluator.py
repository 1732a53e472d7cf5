"""Assertions evaluated the slow and obvious way, one attempt and one prefix of the trace at a time.

A formula is a tuple, and a trace maps each name to a list of bools. `ends` follows IEEE 1800 Annex F:
past the end of the trace, every boolean holds.
"""

UNDECIDED = "undecided"


def text(formula):
    def span(low, high):
        return f"{low}:{'$' if high is None else high}"

    match formula:
        case ("signal", name):
            return name
        case ("delay", first, low, high, second):
            return f"({text(first)} ##[{span(low, high)}] {text(second)})"
        case ("repeat", sequence, low, high):
            return f"(({text(sequence)})[*{span(low, high)}])"
        case ("not", inner):
            return f"(not {text(inner)})"
        case (arrow, antecedent, consequent):
            return f"({text(antecedent)} {arrow} {text(consequent)})"


def ends(sequence, trace, start, stop):
    """One past the last cycle of each match. Any that needs a cycle from `stop` on counts as `stop + 1`."""
    if start > stop:
        return {stop + 1}
    match sequence:
        case ("signal", name):
            return {start + 1} if start == stop or trace[name][start] else set()
        case ("delay", first, low, high, second):
            found = set()
            for end in ends(first, trace, start, stop):
                for cycles in range(low, (max(stop, low) + 2 if high is None else high) + 1):
                    if cycles:
                        found |= ends(second, trace, min(end + cycles - 1, stop + 1), stop)
                    elif end > start:
                        found |= {last for last in ends(second, trace, end - 1, stop) if last >= end}
            return found
        case ("repeat", inner, low, high):
            found, reached = set(), {start}
            for count in range((stop + low + 2 if high is None else high) + 1):
                found |= reached if count >= low else set()
                reached = {end for at in reached for end in ends(inner, trace, at, stop)}
            return found


def verdict(formula, trace, start, stop):
    """True, False or UNDECIDED, on the cycles before `stop`."""
    if start >= stop:
        return UNDECIDED
    match formula:
        case ("not", inner):
            outcome = verdict(inner, trace, start, stop)
            return outcome if outcome == UNDECIDED else not outcome
        case ("|->" | "|=>" as arrow, antecedent, consequent):
            starts = [end - (arrow == "|->") for end in ends(antecedent, trace, start, stop)]
            outcomes = [verdict(consequent, trace, at, stop) for at in starts if at >= start]
            return False if False in outcomes else UNDECIDED if UNDECIDED in outcomes else True
    matches = {end for end in ends(formula, trace, start, stop) if end > start}
    return False if not matches else True if min(matches) <= stop else UNDECIDED


def attempts(formula, trace, disabled):
    """The (cycle, start) of each failure, and the number of pending attempts."""
    length, failures, pending = len(disabled), [], 0
    for start in range(length):
        for stop in range(start + 1, length + 1):
            outcome = True if disabled[stop - 1] else verdict(formula, trace, start, stop)
            if outcome != UNDECIDED:
                failures += [] if outcome else [(stop - 1, start)]
                break
        else:
            pending += 1
    return sorted(failures), pending
