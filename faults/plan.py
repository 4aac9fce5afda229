"""What goes wrong in a fault run, and in which order. The same seed gives the same plan."""

import random
from dataclasses import dataclass
from typing import Literal, get_args

Target = Literal["handler", "worker", "workers", "postfix", "redis", "rabbitmq", "postgres", "s3"]
Action = Literal["kill", "freeze", "restart", "flush", "disk alarm"]

PATIENCE_SECONDS = 2  # the stack's timeouts and leases, so that many faults outlast them
_BLOWS: tuple[Action, ...] = ("kill", "freeze", "restart")


@dataclass(frozen=True, slots=True)
class Fault:
    action: Action
    target: Target

    def __str__(self) -> str:
        return f"{self.action} {self.target}"


@dataclass(frozen=True, slots=True)
class Round:
    faults: tuple[Fault, ...]  # at the same time, each on another target
    seconds: float

    def __str__(self) -> str:
        return f"{' and '.join(map(str, self.faults))} for {self.seconds:.1f} s"


FLUSH, DISK_ALARM = Fault("flush", "redis"), Fault("disk alarm", "rabbitmq")
EVERY_FAULT = (*(Fault(action, target) for target in get_args(Target) for action in _BLOWS), FLUSH, DISK_ALARM)


def full_plan(seed: int) -> list[Round]:
    """Every fault alone, and ten pairs."""
    dice = random.Random(seed)
    together = [(fault,) for fault in EVERY_FAULT] + [_pair(dice) for _ in range(10)]
    dice.shuffle(together)
    return [Round(faults, dice.uniform(0.25, 3) * PATIENCE_SECONDS) for faults in together]


def short_plan(seed: int) -> list[Round]:
    """Hits every target once. RabbitMQ is not ended, since it takes long to start."""
    together = [
        (Fault("kill", "handler"), Fault("kill", "redis")),
        (Fault("kill", "postfix"), Fault("kill", "worker"), FLUSH),
        (Fault("kill", "s3"), Fault("kill", "postgres")),
        (Fault("freeze", "rabbitmq"),),
    ]
    random.Random(seed).shuffle(together)
    return [Round(faults, 1.25 * PATIENCE_SECONDS if faults[0].action == "freeze" else 0.5) for faults in together]


def _pair(dice: random.Random) -> tuple[Fault, ...]:
    first = dice.choice(EVERY_FAULT)
    others = [fault for fault in EVERY_FAULT if fault.target.removesuffix("s") != first.target.removesuffix("s")]
    return first, dice.choice(others)
