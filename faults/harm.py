"""Does a fault to the stack, and undoes it."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

from faults.plan import Fault, Target
from stack.service import Service
from stack.whole import Stack

_USUAL_DISK_LIMIT = "50MB"


@contextmanager
def harmed(stack: Stack, fault: Fault, dice: random.Random) -> Iterator[None]:
    """Afterwards the target runs again, though it may not be ready yet."""
    victims = _victims(stack, fault.target, dice)
    for victim in victims:
        _strike(stack, fault, victim)
    try:
        yield
    finally:
        if fault.action == "disk alarm":
            stack.rabbitmq.control("set_disk_free_limit", _USUAL_DISK_LIMIT)
        for victim in victims:
            victim.thaw()
            victim.start(wait=False)


def can_suffer(stack: Stack, fault: Fault) -> bool:
    """An S3 server that keeps its objects in memory would lose mail through no fault of mailchute's."""
    return fault.target != "s3" or fault.action == "freeze" or stack.s3.survives_restart


def _victims(stack: Stack, target: Target, dice: random.Random) -> list[Service]:
    if target == "worker":
        return [dice.choice(stack.workers)]
    return [*stack.workers] if target == "workers" else [getattr(stack, target)]


def _strike(stack: Stack, fault: Fault, victim: Service) -> None:
    match fault.action:
        case "kill":
            victim.kill()
        case "freeze":
            victim.freeze()
        case "restart":
            victim.stop()
        case "flush":
            stack.redis.flush()
        case "disk alarm":
            stack.rabbitmq.control("set_disk_free_limit", "1000000GB")
