"""One leader's memory while simulated Sandboxes come and go, each under a new name."""

import concurrent.futures
from collections.abc import Iterator
from statistics import median

import scale
from api import call
from fleet import fleet
from processes import leader_pid, resident_mb
from report import Row
from space import new_space

POOL, USERS, ROUNDS, CLAIMS_A_ROUND = 8, 4, 15, 200


def measure() -> Iterator[Row]:
    real = scale.real_sandbox()
    operator = leader_pid()
    megabytes = []
    with fleet(real), new_space("churn") as space, concurrent.futures.ThreadPoolExecutor(USERS) as users:

        def claim_and_delete(number: int) -> None:
            name = f"claim-{number}"
            space.claim(name)
            space.ready("sandboxes", name)
            call("DELETE", f"{space.path('sandboxes')}/{name}")

        space.create("sandboxpools", "pool", {"replicas": POOL, **scale.TEMPLATE})
        for first in range(0, ROUNDS * CLAIMS_A_ROUND, CLAIMS_A_ROUND):
            list(users.map(claim_and_delete, range(first, first + CLAIMS_A_ROUND)))
            megabytes.append(resident_mb(operator))

    third = ROUNDS // 3  # the first fills buffers and starts threads
    ratio = median(megabytes[-third:]) / median(megabytes[third:-third])
    name = f"Operator MB over {ROUNDS * CLAIMS_A_ROUND:,} claims, last third over the one before"
    yield Row(name, ratio, ("at most", 1.02), " ".join(f"{each:.1f}" for each in megabytes))
