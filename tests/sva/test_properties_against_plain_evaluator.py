"""The evaluator agrees with the plain one on random properties, wherever the blocks end."""

from random import Random

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from plain_evaluator import attempts, ends, text
from support import changes_vcd, checked, clock, driven

CYCLES = 16
PLAIN = ["a", "b", "c", "!a", "!b", "1"]
WITH_LOCAL = ["a", "b", "!c", "(x == v)", "(x != v)", "(b && x == v)", "(c || v < 2)"]
SEQUENCES = ["delay", "delay", "*", "->", "=", "or", "and", "intersect", "within", "throughout"]
PROPERTIES = [
    *[
        "sequence",
        "strong",
        "not",
        "|->",
        "|=>",
        "#-#",
        "#=#",
        "property and",
        "property or",
        "implies",
        "iff",
    ],
    *["if", "nexttime", "s_nexttime", "always", "s_always", "eventually", "s_eventually"],
    *["until", "s_until", "until_with", "s_until_with", "sync_accept_on", "reject_on"],
]


class Formulas:
    """Annex F can foresee that two lengths will never agree, sooner than a simulation and than the plain
    evaluator. So one operand of `intersect` and `within` can end at any time."""

    def __init__(self, random, has_local):
        self.random, self.has_local = random, has_local

    def boolean(self):
        return "boolean", self.random.choice(WITH_LOCAL if self.has_local else PLAIN)

    def bounds(self, lowest):
        low = self.random.choice([lowest, lowest, 1, 2, 3])
        return low, self.random.choice([max(low, 1), low + 1, low + 3, low + 6, None])

    def sequence(self, depth, may_be_empty=False, assigns=True):
        random, form = self.random, self.random.choice(["boolean", *SEQUENCES]) if depth > 0 else "boolean"
        assigns &= self.has_local
        if assigns and random.random() < 0.2:
            return "assign", self.sequence(depth - 1), random.choice(["v = x", "v++"])
        if form == "boolean":
            return self.boolean()
        if form in ("*", "->", "="):
            inner = (
                self.sequence(depth - 1, False, assigns) if form == "*" else ("boolean", random.choice("abc"))
            )
            return form, inner, *self.bounds(0 if may_be_empty else 1)
        if form == "delay":
            empty_side = random.randrange(2)
            first, second = (self.sequence(depth - 1, side == empty_side, assigns) for side in range(2))
            return "delay", first, *self.bounds(0), second
        first, second = (self.sequence(depth - 1, may_be_empty, assigns and form == "or") for _ in range(2))
        if form == "throughout":
            return form, self.boolean(), second
        if form == "intersect":
            return form, first, ("*", self.boolean(), 1, None)
        if form == "within":
            return form, first, ("->", ("boolean", random.choice("abc")), 1, None)
        return form, first, second

    def chain(self, depth):
        """A sequence, which may go on after a `first_match`."""
        if self.random.random() < 0.75:
            return self.sequence(depth)
        return "delay", ("first_match", self.sequence(2)), *self.bounds(0), self.boolean()

    def property(self, depth):
        random, form = self.random, self.random.choice(PROPERTIES) if depth else "sequence"
        if form in ("sequence", "strong"):
            return self.chain(2) if form == "sequence" else (form, self.chain(2))
        inner = self.property(depth - 1)
        if form[0] in "|#":
            return form, self.chain(random.randint(0, 2)), inner
        if form == "not":
            return form, inner
        if form == "if":
            return form, self.boolean(), inner, self.property(0)
        if form.endswith("nexttime"):
            return form, inner, random.randint(0, 3)
        if form.endswith(("always", "eventually")):
            low, high = self.bounds(0)
            return form, inner, low, high or (None if form in ("always", "s_eventually") else low + 2)
        if form.endswith("_on"):
            return form, ("boolean", random.choice("abc")), inner
        return form, *random.sample([inner, self.property(0)], 2)

    def whole(self):
        if not self.has_local:
            return self.property(2)
        return self.random.choice(["|->", "|=>"]), ("assign", ("boolean", "a"), "v = x"), self.property(1)


def random_trace(random):
    density = random.choice([0.3, 0.6, 0.85])
    trace = [{name: int(random.random() < density) for name in "abc"} for _ in range(CYCLES)]
    return [now | {"x": random.choice([0, 1, 1, 2, 3])} for now in trace]


def check(folder, trace, disabled, rules):
    signals = {name: driven([now[name] for now in trace]) for name in "abc"}
    signals |= {"x/2": driven([now["x"] for now in trace]), "clk": clock(len(trace))}
    signals["rst"] = {10 * cycle: int(value) for cycle, value in enumerate(disabled)}
    (folder / "rules.sv").write_text(rules)
    return checked(folder, changes_vcd(signals), rules=folder / "rules.sv")


def compare(folder, formula, trace, disabled):
    """False if the formula is refused, as one that can never match or that is too large."""
    rules = (
        f"property p; logic [1:0] v; disable iff (rst) {text(formula)}; endproperty\n"
        "assert property (@(posedge clk) p); assert property (@(posedge clk) 1);"
    )
    result = check(folder, trace, disabled, rules)
    if any(
        reason in (result["error"] or "")
        for reason in ("matched", "too large", "empty match", "one operand", "inside `first")
    ):
        return False
    assert result["error"] is None, text(formula)
    failures, pending, is_owed = attempts(formula, trace, disabled)
    found, first = result["checks"][0], result["checks"][0]["first_violation"]
    got = (
        first and (first["cycle"], first["start_cycle"], first["start_time"]),
        found["failures"],
        found["pending"],
    )
    wanted = (*failures[0], 10 * failures[0][1] + 5) if failures else None, len(failures), pending
    assert got == wanted, text(formula)
    assert (found["status"] == "unfinished") == (is_owed and not failures), text(formula)
    return True


@pytest.mark.parametrize("has_local", [False, True], ids=["plain", "local"])
@pytest.mark.parametrize("seed", range(10))
def test_random_properties(tmp_path, both_ways, block_size, seed, has_local):
    random = Random(seed)
    trace, disabled = random_trace(random), [random.random() < 0.06 for _ in range(CYCLES)]
    block_size(random.choice([8, 40, 150, 1 << 20]))
    compared = [compare(tmp_path, Formulas(random, has_local).whole(), trace, disabled) for _ in range(6)]
    assert sum(compared) >= 3


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(
    trace=st.lists(
        st.fixed_dictionaries(dict.fromkeys("abc", st.integers(0, 1)) | {"x": st.integers(0, 3)}),
        min_size=1,
        max_size=12,
    ),
    seed=st.integers(0, 1 << 30),
    has_local=st.booleans(),
    size=st.sampled_from([8, 40, 150]),
)
def test_any_short_trace(tmp_path, block_size, trace, seed, has_local, size):
    block_size(size)
    assume(compare(tmp_path, Formulas(Random(seed), has_local).whole(), trace, [False] * len(trace)))


@pytest.mark.parametrize("seed", range(20))
def test_triggered_is_true_where_a_match_ends(tmp_path, both_ways, block_size, seed):
    random = Random(seed)
    trace, sequence = random_trace(random), Formulas(random, False).chain(2)
    block_size(random.choice([8, 150]))
    rules = f"sequence s; {text(sequence)}; endsequence assert property (@(posedge clk) !s.triggered);"
    (found,) = check(tmp_path, trace, [False], rules)["checks"]
    matches = {end for start in range(CYCLES) for end, _ in ends(sequence, trace, start, CYCLES, None)}
    assert found["failures"] == len(matches - {CYCLES + 1}), text(sequence)
