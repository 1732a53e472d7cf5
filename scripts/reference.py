"""Write the reference pages of docs/ from the code: the commands, bus rules and diagnostics."""

import pkgutil
import re
from importlib import import_module
from pathlib import Path

import typer

from traceguard import packs
from traceguard.cli.app import application
from traceguard.diagnostics import Code, Notice
from traceguard.protocols import builtin

DOCS = Path(__file__).resolve().parent.parent / "docs"

COMMANDS = """# Commands

`scripts/reference.py` writes this page from the commands' own help. `traceguard --install-completion` sets up
completion for bash, zsh, fish or PowerShell, and `traceguard --show-completion` prints the script instead.
"""
BUS_RULES = """# Rules of the buses

`scripts/reference.py` writes this page from the packs, and [Buses](buses.md) explains them.

Of these {total} rules, {in_sva} are SystemVerilog assertions. A simulator, `monitor` and `prove` can run
those too. The other {in_python} are marked *Python*. They follow whole transactions or byte lanes, so only
`check` judges them, and a simulator that compiles the pack does not.
A rule that *warns* never fails the run, and an *optional* one needs a parameter or another kind of bus.
`<signal>` stands for the signal at fault.
"""
DIAGNOSTICS = """# Diagnostics

`scripts/reference.py` writes this page from the code. Each thing that a report says beside its violations
has a code, which the [JSON report](json.md) gives.
A word in braces stands for a name or a number.

## Caveats

A caveat makes the failures of a check [suspects or warnings](checking.md#violations-suspects-and-warnings).

{caveats}
## Warnings, notes and skipped names

A [waiver](configuration.md#waivers) whose `rule` is one of these codes hides it.

{notices}"""


def table(rows):
    """A Markdown table, without its empty columns."""
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    lines = [
        columns,
        ["---"] * len(columns),
        *([row[name].replace("|", "\\|") for name in columns] for row in rows),
    ]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def commands_page():
    text = COMMANDS
    for name, command in typer.main.get_command(application()).commands.items():
        operands = [each for each in command.params if each.param_type_name == "argument"]
        rows = [
            {
                "option": ", ".join(f"`{spelling}`" for spelling in each.opts if spelling.startswith("-")),
                "value": each.metavar or "",
                "meaning": each.help,
            }
            for each in command.params
        ]
        usage = " ".join(each.metavar for each in operands)
        text += (
            f"\n## {name}\n\n{command.help}\n\nUsage: traceguard {name} [OPTIONS] {usage}".rstrip()
            + f"\n\n{table(rows)}"
        )
    return text


def rule_rows(pack):
    by_default = {rule.name for rule in pack.assertions()}
    for rule in pack.every_rule:
        marks = rule.attributes
        notes = {
            "warns": rule.is_warning or "warning" in marks,
            "optional": rule.name not in by_default,
            "Python": "tracked" in marks,
        }
        message = rule.message.replace("within 1 cycles", "within MAX_WAIT cycles")
        rule_id = marks.get("customary", "").replace("{signal}", "<signal>")
        yield {
            "rule": f"`{rule.name}`",
            "at fault": marks["blame"],
            "fails when": message + "".join(f" (*{note}*)" for note, applies in notes.items() if applies),
            "known as": rule_id and f"`{rule_id}`",
            "section": marks.get("section", ""),
        }


def bus_rules_page():
    buses = sorted((pack for pack in packs() if pack.is_bus), key=lambda pack: pack.name)
    in_python = ["tracked" in rule.attributes for pack in buses for rule in pack.every_rule]
    opening = BUS_RULES.format(total=len(in_python), in_sva=in_python.count(False), in_python=sum(in_python))
    return opening + "".join(
        f"\n## {each.name}\n\n{each.attributes['title']}.\n\n{table(list(rule_rows(each)))}" for each in buses
    )


def diagnostics_page():
    for module in pkgutil.walk_packages(builtin.__path__, f"{builtin.__name__}."):
        import_module(module.name)
    codes = sorted(
        (code for kind in Code.__subclasses__() for code in kind), key=lambda code: (-code.level, code.name)
    )

    def rows(is_notice):
        own = (code for code in codes if isinstance(code, Notice) == is_notice)
        return [
            {"code": f"`{code}`", "level": code.level.name.lower(), "text": _plain(code.template)}
            for code in own
        ]

    return DIAGNOSTICS.format(caveats=table(rows(False)), notices=table(rows(True)))


def _plain(template):
    for form in (":and}", ":or}", ":,}"):
        template = template.replace(form, "}")
    return re.sub(r":#(\w+)}", r"} \1s", template).replace("`", "")


PAGES = {"commands.md": commands_page, "bus-rules.md": bus_rules_page, "diagnostics.md": diagnostics_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (DOCS / name).write_text(page())
