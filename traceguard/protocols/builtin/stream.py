"""AXI4-Stream, in which each beat stands alone, so that it needs no decoder."""

from traceguard.protocols.protocol import Family

FAMILY = Family(
    specification="IHI 0051A",
    is_stream=True,
    fields={f"t{field}": field for field in ("data", "keep", "strb", "last", "id", "dest", "user")},
    holds_all=True,
    is_named_by_flow=True,
)
