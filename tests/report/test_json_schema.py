"""Reports fit the published schema, and it describes every field that they have."""

import json

import jsonschema
import pytest
from support import ROOT, SAMPLES

import traceguard
from traceguard.options import Waiver

PINS = {"valid": "D1", "ready": "D2", "data": "{D4,D3}"}


def closed(schema):
    if not isinstance(schema, dict):
        return [closed(each) for each in schema] if isinstance(schema, list) else schema
    own = {key: closed(value) for key, value in schema.items()}
    return own | {"additionalProperties": False} if "required" in own else own


@pytest.mark.parametrize(
    ("traces", "options"),
    [
        ("", {}),
        (
            "",
            {
                "params": {"MAX_WAIT": 1},
                "waivers": [Waiver("max_wait", "slow", end=99), Waiver("none", "old")],
            },
        ),
        ("chi_line_*", {"fsm": "chi_line"}),
        ("fifo_*", {"flows": "s_axis:m_axis"}),
        ("sender_*", {"rules": ROOT / "docs/examples/sender.sv"}),
        ("capture_s*", {"bind": PINS, "clock": "D0"}),
    ],
)
def test_a_report_fits(traces, options):
    schema = json.loads((ROOT / "docs/report.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    report = json.loads(json.dumps(traceguard.check(str(SAMPLES / traces), **options).to_dict()))
    assert list(jsonschema.Draft202012Validator(closed(schema)).iter_errors(report)) == []
    assert any(trace["checks"] for trace in report["traces"])
