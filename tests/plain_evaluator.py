"""Assertions evaluated the slow and obvious way, one attempt and one prefix of the trace at a time.

A formula is a tuple, and a trace maps each name to a list of numbers. `ends` follows IEEE 1800 Annex F:
past the end of the trace, every boolean holds. There is one local variable, `v`.
"""

from itertools import product

UNDECIDED = "undecided"
BOOLEANS = {
    "a": lambda now, v: now["a"],
    "b": lambda now, v: now["b"],
    "c": lambda now, v: now["c"],
    "!a": lambda now, v: not now["a"],
    "!b": lambda now, v: not now["b"],
    "!c": lambda now, v: not now["c"],
    "1": lambda now, v: True,
    "(x == v)": lambda now, v: now["x"] == v,
    "(x != v)": lambda now, v: now["x"] != v,
    "(b && x == v)": lambda now, v: now["b"] and now["x"] == v,
    "(c || v < 2)": lambda now, v: now["c"] or v < 2,
}
ASSIGNMENTS = {"v = x": lambda now, v: now["x"], "v++": lambda now, v: (v + 1) % 4}


def text(formula):
    def span(low, high):
        return f"{low}:{'$' if high is None else high}"

    match formula:
        case ("boolean", source):
            return source
        case ("assign", sequence, source):
            return f"({text(sequence)}, {source})"
        case ("delay", first, low, high, second):
            return f"({text(first)} ##[{span(low, high)}] {text(second)})"
        case ("*" | "->" | "=" as kind, sequence, low, high):
            return f"(({text(sequence)})[{kind}{span(low, high)}])"
        case ("not" | "first_match" | "strong" as word, inner):
            return f"({word} ({text(inner)}))"
        case ("nexttime" | "s_nexttime" as word, inner, count):
            return f"({word} [{count}] {text(inner)})"
        case ("always" | "s_always" | "eventually" | "s_eventually" as word, inner, low, high):
            return f"({word} [{span(low, high)}] {text(inner)})"
        case ("accept_on" | "reject_on" | "sync_accept_on" | "sync_reject_on" as word, condition, inner):
            return f"({word} ({text(condition)}) {text(inner)})"
        case ("if", condition, taken, otherwise):
            return f"(if ({text(condition)}) {text(taken)} else {text(otherwise)})"
        case (word, left, right):
            return f"({text(left)} {word.removeprefix('property ')} {text(right)})"


def ends(sequence, trace, start, stop, v):
    """One past the last cycle of each match, with `v` there. One that needs `stop` ends at `stop + 1`."""
    if start > stop:
        return {(stop + 1, v)}

    def of(part, at=start, value=v):
        return ends(part, trace, min(at, stop + 1), stop, value)

    match sequence:
        case ("boolean", source):
            return {(start + 1, v)} if start == stop or BOOLEANS[source](trace[start], v) else set()
        case ("assign", inner, source):
            return {
                (end, w if end > stop else ASSIGNMENTS[source](trace[end - 1], w)) for end, w in of(inner)
            }
        case ("delay", first, low, high, second):
            found = set()
            for (end, w), cycles in product(
                of(first), range(low, (stop + low + 2 if high is None else high) + 1)
            ):
                if cycles:
                    found |= of(second, end + cycles - 1, w)
                elif end > start:
                    found |= {match for match in of(second, end - 1, w) if match[0] >= end}
            return found
        case ("*", inner, low, high):
            found, reached = set(), {(start, v)}
            for count in range((stop + low + 2 if high is None else high) + 1):
                found |= reached if count >= low else set()
                reached = {match for at, w in reached for match in of(inner, at, w)}
            return found
        case ("->" | "=" as kind, (_, source), low, high):
            hits, found = 0, {(start, v)} if low == 0 else set()
            for cycle in range(start, stop):
                hit = bool(BOOLEANS[source](trace[cycle], v))
                hits += hit
                if (hit or kind == "=") and low <= hits <= (stop if high is None else high):
                    found.add((cycle + 1, v))
            return found | ({(stop + 1, v)} if high is None or hits < high + (kind == "=") else set())
        case ("or", left, right):
            return of(left) | of(right)
        case ("and", left, right):
            return {(max(one, other), v) for (one, _), (other, _) in product(of(left), of(right))}
        case ("intersect", left, right):
            return of(left) & of(right)
        case ("within", inner, outer):
            inside = [end for at in range(start, stop + 2) for end, _ in of(inner, at)]
            return {(end, w) for end, w in of(outer) if min(inside) <= end}
        case ("throughout", condition, inner):
            return {(end, w) for end, w in of(inner) if all(of(condition, at) for at in range(start, end))}
        case ("first_match", inner):
            matches = of(inner)
            return {match for match in matches if match[0] == min(matches)[0]}


def _every(outcomes):
    outcomes = list(outcomes)
    return False if False in outcomes else UNDECIDED if UNDECIDED in outcomes else True


def _inverse(outcome):
    return outcome if outcome == UNDECIDED else not outcome


def _some(outcomes):
    return _inverse(_every(map(_inverse, outcomes)))


def verdict(formula, trace, start, stop, v=None, is_over=False):
    """True, False or UNDECIDED, on the cycles before `stop`. With `is_over`, nothing comes after them."""
    if start >= stop:
        return UNDECIDED

    def of(part, at=start, value=v, until=stop, over=is_over):
        return verdict(part, trace, at, until, value, over)

    def beyond(is_strong):
        return not is_strong if is_over else UNDECIDED

    def later(part, at, is_strong, value=v):
        return of(part, at, value) if at < stop else beyond(is_strong)

    match formula:
        case ("not", inner):
            return _inverse(of(inner))
        case ("|->" | "|=>" | "#-#" | "#=#" as arrow, antecedent, consequent):
            matches = ends(antecedent, trace, start, stop, v)
            starts = [(end - (arrow[1] == "-"), w) for end, w in matches]
            outcomes = [later(consequent, at, arrow[0] == "#", w) for at, w in starts if at >= start]
            return _some(outcomes) if arrow[0] == "#" else _every(outcomes)
        case ("property and", left, right):
            return _every([of(left), of(right)])
        case ("property or", left, right):
            return _some([of(left), of(right)])
        case ("implies", left, right):
            return _some([_inverse(of(left)), of(right)])
        case ("iff", left, right):
            return UNDECIDED if UNDECIDED in (of(left), of(right)) else of(left) == of(right)
        case ("if", condition, taken, otherwise):
            return of(taken if of(condition) else otherwise)
        case ("nexttime" | "s_nexttime" as word, inner, count):
            return later(inner, start + count, word[0] == "s")
        case ("always" | "s_always" | "eventually" | "s_eventually" as word, inner, low, high):
            cycles = range(start + low, (stop + low if high is None else start + high) + 1)
            outcomes = [later(inner, at, word[0] == "s") for at in cycles]
            return _every(outcomes) if "always" in word else _some(outcomes)
        case ("until" | "s_until" | "until_with" | "s_until_with" as word, left, right):
            outcome = beyond(word[0] == "s")
            for at in reversed(range(start, stop)):
                released = _every([of(left, at), of(right, at)]) if "with" in word else of(right, at)
                outcome = _some([released, _every([of(left, at), outcome])])
            return outcome
        case ("accept_on" | "reject_on" | "sync_accept_on" | "sync_reject_on" as word, condition, inner):
            abort = next((at for at in range(start, stop) if of(condition, at)), None)
            outcome = of(inner) if abort is None else of(inner, until=abort, over=False)
            return "accept" in word if abort is not None and outcome == UNDECIDED else outcome
    is_strong = formula[0] == "strong"
    matches = {
        end for end, _ in ends(formula[1] if is_strong else formula, trace, start, stop, v) if end > start
    }
    return False if not matches else True if min(matches) <= stop else beyond(is_strong)


def attempts(formula, trace, disabled):
    """The (cycle, start) of each failure, the number of pending attempts, and whether any is strong."""
    length, failures, pending = len(disabled), [], []
    for start in range(length):
        for stop in range(start + 1, length + 1):
            outcome = True if disabled[stop - 1] else verdict(formula, trace, start, stop)
            if outcome != UNDECIDED:
                failures += [] if outcome else [(stop - 1, start)]
                break
        else:
            pending.append(verdict(formula, trace, start, length, is_over=True))
    return sorted(failures), len(pending), False in pending
