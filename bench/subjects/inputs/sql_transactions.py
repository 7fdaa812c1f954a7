"""Short transactions of a bank, for one PostgreSQL backend. Each statement is one line."""

import random
from collections.abc import Iterator

ACCOUNTS, BRANCHES = 40000, 40
TRANSACTIONS_PER_JOB = 8000

SCHEMA = f"""
CREATE TABLE branches (id int PRIMARY KEY, city text, balance bigint)
CREATE TABLE accounts (id int PRIMARY KEY, branch int, owner text, balance numeric(12, 2))
CREATE TABLE history (account int, amount int, noted date, remark varchar(40))
CREATE INDEX ON history (account)
INSERT INTO branches SELECT n, 'city ' || n % 11, 0 FROM generate_series(0, {BRANCHES - 1}) n
INSERT INTO accounts SELECT n, n % {BRANCHES}, md5(n::text), n % 977 \
FROM generate_series(0, {ACCOUNTS - 1}) n
VACUUM ANALYZE
"""

# How often each of the kinds below comes.
MIXES = {"training": (8, 4, 2, 2, 1), "timed": (10, 3, 3, 1, 2)}


def kinds(account: int, amount: int) -> list[list[str]]:
    return [
        [f"SELECT owner, balance FROM accounts WHERE id = {account}"],
        ["BEGIN",
         f"UPDATE accounts SET balance = balance + {amount} WHERE id = {account}",
         f"UPDATE branches SET balance = balance + {amount} WHERE id = {account % BRANCHES}",
         "COMMIT"],
        [f"INSERT INTO history VALUES ({account}, {amount}, '2020-02-{account % 28 + 1}', "
         f"'payment {amount}')"],
        ["SELECT b.city, a.owner, count(h.amount) FROM accounts a JOIN branches b "
         "ON b.id = a.branch LEFT JOIN history h ON h.account = a.id "
         f"WHERE a.id = {account} GROUP BY 1, 2"],
        ["SELECT branch % 4, sum(balance), max(owner) FROM accounts "
         f"WHERE id BETWEEN {account} AND {account + 60} GROUP BY 1 ORDER BY 2, 1"],
    ]


def statements(job: str, times: int) -> Iterator[str]:
    draw = random.Random(job)
    for _ in range(TRANSACTIONS_PER_JOB * times):
        choices = kinds(draw.randrange(ACCOUNTS), draw.randint(-500, 500))
        yield from draw.choices(choices, MIXES[job])[0]
