"""Memory with two agents on one project.

Each agent connects and asks for references. The figure is then the resident memory of every process that this started,
daemons included. A page that processes share counts once for each of them. A contestant's own is what remains without
the language servers and their children.
"""

import os
from pathlib import Path

from benchmarks.peers.calls import subject
from benchmarks.peers.contestant import Bridge, Contestant
from benchmarks.peers.processes import below
from benchmarks.peers.results import Cell

TOTAL = "Two agents: memory"


def measure(contestant: Contestant) -> dict[str, Cell]:
    for _ in range(2):
        answer = contestant.attempt(contestant.join)
        if failure := answer.failure or contestant.attempt(contestant.references, subject(contestant)).failure:
            return {TOTAL: Cell(failure)}
    processes = below(os.getpid())
    # A server is a script, so its name follows that of Node.
    program = contestant.setup.command[0]
    servers = [id for id, each in processes.items() if program in (Path(word).name for word in each.command[1:2])]
    theirs = {*servers, *(id for server in servers for id in below(server))}
    total = sum(each.megabytes for each in processes.values())
    own = sum(each.megabytes for id, each in processes.items() if id not in theirs)
    cells = {"Two agents: servers": Cell(str(len(servers)), len(servers)), TOTAL: Cell(f"{total:.0f} MB", total)}
    if isinstance(contestant, Bridge):
        cells["The same without the servers"] = Cell(f"{own:.0f} MB", own)
    return cells
