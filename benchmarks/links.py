"""Several copies of a built-in model side by side, for traceguard and for SPIN."""

import re
import shlex
from pathlib import Path

HERE = Path(__file__).resolve().parent
_OWN_NAMES = re.compile(r"\b(requester|completer|req|ack|sent|captured)\b")


def model_text(name, links):
    text = (HERE.parent / "rules" / f"{name}.toml").read_text()
    parts = re.split(r"^\[(wires|counters|machines\.requester|at_end)\]\n", text, flags=re.MULTILINE)
    head, wires, counters, machines, at_end = parts[::2]

    def copies(part):
        return "".join(_OWN_NAMES.sub(rf"\g<0>{link}", part) for link in range(links))

    machines = copies(f"[machines.requester]\n{machines}")
    return f"{head}[wires]\n{copies(wires)}[counters]\n{copies(counters)}{machines}[at_end]\n{copies(at_end)}"


def spin_command(folder, links, words, *defines, optimise="-O2"):
    """Generates, compiles and runs SPIN's verifier, without the reductions that leave states out."""
    macros = " ".join(f"-D{define}" for define in (f"LINKS={links}", f"WORDS={words}", *defines))
    steps = [
        f"cd {shlex.quote(str(folder))}",
        f"spin {macros} -o2 -a {shlex.quote(str(HERE / 'links.pml'))}",
        f"gcc {optimise} -w -DSAFETY -DNOREDUCE -o pan pan.c",
        f"./pan -m{5 * links * words + 100}",
    ]
    return ["sh", "-c", " && ".join(steps)]


def spin_states(output):
    return int(re.search(r"(\d+) states, stored", output)[1])
