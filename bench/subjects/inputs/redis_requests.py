"""What a web shop asks of Redis: a cache, counters, sessions, queues, tags and rankings."""

import random
from collections.abc import Sequence

BATCHES_PER_JOB, BATCH_SIZE = 8000, 64
KEYS = 20000
END_OF_BATCH = b"+PONG\r\n"

# How often each of the commands below comes.
MIXES = {"training": (30, 12, 6, 6, 6, 4, 4, 2, 3, 3, 4, 2, 2),
         "timed": (24, 16, 4, 8, 4, 5, 5, 1, 2, 5, 6, 3, 1)}
COMMANDS = (
    "GET page:{key}", "SET page:{key} {text} EX 3600", "INCR visits:{key}",
    "HSET session:{few} field{small} {text}", "HGET session:{few} field{small}",
    "LPUSH queue:{small} {text}", "RPOP queue:{small}", "LRANGE queue:{small} 0 9",
    "SADD tags:{few} tag{small}", "SISMEMBER tags:{few} tag{small}",
    "ZINCRBY ranking:{small} {small} item{few}", "ZREVRANGE ranking:{small} 0 4",
    "MGET page:{key} page:{few} visits:{key}",
)


def encoded(words: Sequence[str]) -> str:
    return f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words)


def batches(job: str) -> list[bytes]:
    """Pipelines of commands. The reply to each ends in END_OF_BATCH."""
    draw = random.Random(job)

    def request(command: str) -> str:
        return encoded(command.format(key=draw.randrange(KEYS), few=draw.randrange(KEYS // 20),
                                      small=draw.randrange(20),
                                      text="x" * draw.randint(5, 60)).split())

    return ["".join(map(request, [*draw.choices(COMMANDS, MIXES[job], k=BATCH_SIZE), "PING"]))
            .encode() for _ in range(BATCHES_PER_JOB)]
