"""Jobs of every kind, each run on this machine and on a cluster, which must agree."""

import gzip
import json
import os
import subprocess
from pathlib import Path

import warcs

SOURCE = Path(__file__).resolve().parents[2]
EXAMPLES = SOURCE / "examples"
MODULES = SOURCE / "tests/modules"
SPREAD = MODULES / "spread.c"
# These tell how a job was run, and not what it did.
CIRCUMSTANCES = ("SPARK_", "STORAGE_", "BYTES_SPILLED")
SHOPS = (
    "shell",
    "--expr=CREATE TABLE shops WITH LOCALITY GROUP g "
    '(MAXVERSIONS = INFINITY, FAMILY info (email "string"))',
)


def orders(count, first=0, shops=997, header=True):
    rows = (
        f"u{i * 7919 % 1000003},s{i * 31 % shops},{i % 1000},{i}@d{i % 7}.org\n"
        for i in range(first, first + count)
    )
    return ("id,shop,amount,email\n" * header + "".join(rows)).encode()


class Engines:
    """`put` saves an input, which both engines find under `root`. Each has a home of its own."""

    def __init__(self, folder, options, env=None, root=".", home="far", put=None):
        self.folder, self.options, self.root, self.home = folder, options, root, home
        self.env = env or dict(os.environ)
        self.put = put or self.save
        self.counters = {}

    def save(self, name, data):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(data)

    def words(self, words, far, spread=True):
        """In them, @ stands for the folder of the inputs, and % for one of outputs."""
        home = self.home if far else "near"
        words = [
            str(word).replace("@/", f"{self.root}/").replace("%/", f"{home}/") for word in words
        ]
        return [os.environ["ROWMILL"], *words, f"--home={home}", *self.options * (far and spread)]

    def call(self, words, far, spread=True):
        return subprocess.run(
            self.words(words, far, spread),
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=600,
        )

    def plainly(self, *words):
        """Runs the command in both homes, on this machine, and gives what it prints."""
        near, far = (self.call(words, far, spread=False) for far in (False, True))
        assert (near.returncode, far.returncode) == (0, 0), (near.stderr + far.stderr).decode()
        assert near.stdout.splitlines() == far.stdout.splitlines()
        return far.stdout

    def job(self, *words, spreads=True):
        results = []
        for far in (False, True):
            done = self.call([*words, "--stats=stats.json"], far)
            assert done.returncode == 0, done.stderr.decode()
            self.counters = json.loads((self.folder / "stats.json").read_text())["counters"]
            own = {k: v for k, v in self.counters.items() if not k.startswith(CIRCUMSTANCES)}
            results.append((own, done.stdout.splitlines()))
        assert results[0] == results[1]
        assert ("SPARK_TASKS" in self.counters) == spreads
        return done.stdout

    def failure(self, *words):
        near, far = (self.call(words, far) for far in (False, True))
        assert near.returncode and (near.returncode, near.stderr) == (far.returncode, far.stderr)
        return far.stderr.decode()

    def same_table(self, name, rows):
        assert self.plainly("scan", name).count(b"\n") == rows
        assert self.call(["check", name], far=True, spread=False).returncode == 0

    def load(self, count=70000):
        self.put("orders.csv", orders(count))
        self.plainly("import", "@/orders.csv", "--table=t", "--key=id")


def importing(engines):
    engines.put("in/a.csv", orders(60000) + b"short,row\n" + orders(5, 60000, header=False))
    engines.put("in/b.csv.gz", gzip.compress(orders(30000, 70000) + b'"open\n'))
    engines.job("import", "@/in", "--table=t", "--key=id", "--max-rejects=2")
    assert engines.counters["RECORDS_REJECTED"] == 2
    engines.same_table("t", 90005)
    again = engines.call(["import", "@/in", "--table=t", "--key=id"], far=True, spread=False)
    assert again.stderr.count(b"already loaded") == 2


def producing(engines):
    engines.load()
    engines.job("produce", "t", "--producer=regex", "--from=email", "--to=d", "--regex=.*@(.*)")
    assert engines.counters["CELLS_WRITTEN"] == 70000
    engines.same_table("t", 70000)


def grouping(engines):
    engines.put("many.csv", orders(400000, shops=300007))
    rows = engines.job("group", "@/many.csv", "--by=shop", "--agg=count,sum:amount,distinct:email")
    assert rows.count(b"\n") == 300007


def gathering(engines):
    engines.load()
    engines.plainly(*SHOPS)
    engines.job(
        "gather", "t", f"--gatherer={SPREAD}:emails", f"--reducer={SPREAD}:store", "--table=shops"
    )
    assert engines.counters["EMAILS"] == 70000
    engines.same_table("shops", 997)


def mapping_and_reducing(engines):
    engines.put("orders.csv", orders(150000))
    parts = (f"--mapper={SPREAD}:emails", f"--reducer={SPREAD}:first")
    engines.job("mapreduce", "@/orders.csv", *parts, "--output=format=text file=%/out nsplits=4")
    pairs = engines.plainly("group", "%/out", "--input-format=text", "--by=line")
    assert pairs.count(b"\n") == 997


def window(engines):
    for day in (1, 2, 3):
        for part in (0, 1):
            engines.put(f"days/2024/03/0{day}/{part}.csv", orders(9000, 9000 * (2 * day + part)))
    job = ("window", "@/days", "--output=%/w", "--by=shop", "--agg=count,sum:amount,distinct:email")
    engines.plainly(*job, "--days=2", "--end=20240302")
    rows = engines.job(*job, "--days=2", "--format=jsonl")
    assert rows.count(b"\n") == 997 and engines.counters["DAYS_READ"] == 1


def analysing(engines):
    def page(i):
        links = "".join(f'<a href="http://e/{i * j % 50}">x</a>' for j in range(1, 9))
        return warcs.response(f"http://e/{i}", links.encode(), headers=f"Server: s{i % 3}\r\n")

    engines.put("crawl.warc.gz", warcs.members([page(i) for i in range(3000)]))
    answer = engines.job("run", f"--config-file={EXAMPLES}/crawl.xml", "--input=@/crawl.warc.gz")
    assert answer.count(b"\n") == 3
    engines.same_table("crawl_facts", 3 * engines.counters["TRIPLES_ADDED"])


def loading_data(engines):
    engines.put("orders.csv", orders(40000))
    engines.plainly(*SHOPS)
    source = f"{engines.root}/orders.csv"
    load = f"""MODULE bulkimport; LOAD DATA INFILE '{source}' INTO TABLE shops
               MAP FIELDS AS (shop => $ENTITY, amount => $TIMESTAMP, email => info:email);"""
    assert b"Loaded 40000 records" in engines.job("shell", f"--expr={load}")
    engines.plainly("scan", "shops", "--max-versions=all")


KINDS = [
    importing,
    producing,
    grouping,
    gathering,
    mapping_and_reducing,
    window,
    analysing,
    loading_data,
]
