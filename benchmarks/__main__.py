"""`scripts/bench`. Each part is a module of this package, with a `run` that gives its figures."""

import json
from importlib import import_module
from pathlib import Path

import click

PARTS = ("throughput", "commands", "resident", "reading", "senders", "conversion", "handoff", "scale", "web")


@click.command()
@click.argument("parts", metavar="[PART]...", nargs=-1, type=click.Choice([*PARTS, "all"]))
@click.option("--peers", type=click.Path(exists=True, file_okay=False, path_type=Path), help="Run these side by side.")
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True, help="Throughput is their median.")
@click.option("--workload", "workloads", multiple=True, type=click.Choice(["small", "large", "mix"]))
@click.option("--json", "as_json", is_flag=True, help="End with one line that holds every figure.")
def bench(parts: tuple[str, ...], peers: Path | None, rounds: int, workloads: tuple[str, ...], as_json: bool) -> None:
    """Measure mailchute. Let nothing else run meanwhile.

    PART is throughput, commands, resident, reading, senders, conversion, handoff, scale, web, or all.
    Default: throughput, reading and senders.
    """
    throughput = {"peers": peers, "rounds": rounds} | ({"workloads": workloads} if workloads else {})
    figures: dict[str, float] = {}
    for part in PARTS if "all" in parts else parts or ("throughput", "reading", "senders"):
        click.echo(f"==> {part}", err=True)
        found = import_module(f"benchmarks.{part}").run(**throughput if part == "throughput" else {})
        for name, value in found.items():
            figures[name if part == "throughput" else f"{part}_{name}"] = round(value, 2)
            if "_cpu_ms_" not in name:  # each round has printed those
                click.echo(f"{name:<48}{value:>10.2f}", err=as_json)
    if as_json:
        click.echo(json.dumps(figures))


bench(prog_name="scripts/bench")
