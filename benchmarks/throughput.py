"""Mails a second, from SMTP to committed row and confirmed conversion job: mailchute, and beside it the peers."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.contenders import OUR_PROCESSES, Peers, through
from benchmarks.invoices import invoices
from benchmarks.race import Contender, Lap, race
from stack.whole import running_stack

MAILS = {"small": 1500, "large": 200, "mix": 400}
_MAILS_FOR_ONE_PROCESS = 32
_MAILS_TO_WARM_UP = 500


def run(peers: Path | None = None, rounds: int = 3, workloads: Sequence[str] = tuple(MAILS)) -> dict[str, float]:
    laps: dict[str, list[Lap]] = defaultdict(list)
    with ExitStack() as cleanup:
        contenders = _line_up(cleanup, peers)
        for name, contender in contenders.items():
            race(contender(), invoices("small", 8 if name == "one_process" else _MAILS_TO_WARM_UP))
        for workload in workloads:
            for _ in range(rounds):
                for name, lap in _one_round(contenders, workload).items():
                    laps[f"{workload}_{name}"].append(lap)
    return _figures(laps)


def _line_up(cleanup: ExitStack, folder: Path | None) -> dict[str, Callable[[], Contender]]:
    stack = cleanup.enter_context(running_stack(convert=False))
    address = stack.create_mailbox("acme/hq", "--whitelist", "vendor.example")
    ours = {"pipe": lambda: through(stack, address, "pipe"), "lmtp": lambda: through(stack, address, "lmtp")}
    if folder is None:
        return ours
    peers = cleanup.enter_context(Peers(folder, stack))
    return ours | {"haraka": lambda: peers.haraka(address), "one_process": lambda: peers.one_process(address)}


def _one_round(contenders: dict[str, Callable[[], Contender]], workload: str) -> dict[str, Lap]:
    """Each gets mails of the same shapes in the same order, with bytes of its own, so that none is a duplicate."""
    laps = {}
    for name, contender in contenders.items():
        if name != "one_process" or workload == "small":
            mails = invoices(workload, _MAILS_FOR_ONE_PROCESS if name == "one_process" else MAILS[workload])
            os.sync()  # so that nobody pays for the writes of the one before
            laps[name] = lap = race(contender(), mails)
            cpu = ", ".join(f"{process} {ms:.1f}" for process, ms in lap.cpu_ms.items())
            print(f"{workload} {name}: {lap.per_second:.1f} a second. CPU ms a mail: {cpu}", file=sys.stderr)
    return laps


def _figures(laps: dict[str, list[Lap]]) -> dict[str, float]:
    rate = {name: median(lap.per_second for lap in each) for name, each in laps.items()}
    figures = {f"{name}_per_second": value for name, value in rate.items()}
    for name, each in laps.items():
        figures |= {f"{name}_cpu_ms_{part}": median(lap.cpu_ms[part] for lap in each) for part in each[0].cpu_ms}
    for workload in MAILS:
        if haraka := rate.get(f"{workload}_haraka"):
            pipe, lmtp = rate[f"{workload}_pipe"], rate[f"{workload}_lmtp"]
            figures[f"{workload}_pipe_vs_haraka"] = pipe / haraka
            figures[f"{workload}_best_vs_haraka"] = max(pipe, lmtp) / haraka
            ceilings = {door: median(map(_ceiling, laps[f"{workload}_{door}"])) for door in ("pipe", "lmtp")}
            figures[f"{workload}_pipe_ceiling_vs_haraka"] = ceilings["pipe"] / haraka
            figures[f"{workload}_ceiling_vs_haraka"] = max(ceilings.values()) / haraka
    if one_process := rate.get("small_one_process"):
        figures["small_pipe_vs_one_process"] = rate["small_pipe"] / one_process
    return figures


def _ceiling(lap: Lap) -> float:
    """Mails a second if handler and worker cost nothing, and no core ever waited."""
    others = sum(ms for process, ms in lap.cpu_ms.items() if process not in OUR_PROCESSES)
    return 1000 * len(os.sched_getaffinity(0)) / others
