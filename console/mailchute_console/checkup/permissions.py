"""Works out from owners and modes what another user may do. Access control lists are not read."""

import os
import pwd
from pathlib import Path


def obstacle(user: str, path: Path, need: int, *, other_groups: bool) -> Path | None:
    """The first folder on the way that the user cannot enter, or the path itself if `need` (os.R_OK…) is refused.

    Postfix's daemons have all the groups of their user, but a pipe command only the primary one.
    """
    account = pwd.getpwnam(user)
    groups = os.getgrouplist(user, account.pw_gid) if other_groups else [account.pw_gid]
    steps = [(folder, os.X_OK) for way in (path, path.resolve()) for folder in reversed(way.parents)]
    return next(
        (step for step, bits in [*steps, (path, need)] if not _allows(step, account.pw_uid, groups, bits)), None
    )


def _allows(path: Path, uid: int, groups: list[int], bits: int) -> bool:
    status = path.stat()
    shift = 6 if status.st_uid == uid else 3 if status.st_gid in groups else 0
    return (status.st_mode >> shift) & bits == bits
