"""The three ways from Postfix into mailchute."""

from contextlib import contextmanager

DOORS = ("resident", "own_process", "lmtp")


@contextmanager
def through(door, stack):
    """Leaves the stack on its default, the pipe to the resident handler."""
    if door == "resident":
        yield
    elif door == "own_process":
        with stack.pipe_on_its_own():
            yield
    else:
        with postfix_with(stack, transport="lmtp"):
            yield


@contextmanager
def postfix_with(stack, **settings):
    """Postfix under other settings, for a while."""
    before = {key: getattr(stack.settings, key) for key in settings}
    try:
        stack.configure(**settings)
        stack.postfix.restart()
        yield
    finally:
        stack.configure(**before)
        stack.postfix.restart()
