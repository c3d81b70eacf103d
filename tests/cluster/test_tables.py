"""Tables whose home is on S3 or HDFS."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from proxy import after, answer, forward, ignore_conditions, lose_reply, lose_request

ADD_COUNTER = (
    "shell",
    "--expr=ALTER TABLE t ADD FAMILY c TO default; ALTER TABLE t ADD COLUMN c:n COUNTER",
)
DROP = ("shell", "--force", "--expr=DROP TABLE t")
TABLE = "home/tables/default/t"
COMMIT = r"^PUT [^?]*\.log$|RENAME.*\.log$"


@pytest.fixture
def home(place):
    place.env["ROWMILL_HOME"] = place.direct["ROWMILL_HOME"] = f"{place.url}/home"
    return place


def load(place, name, count=1):
    """The words that import new rows. A few thousand are too many to travel in the log."""
    rows = "".join(f"{name}{i},{i},u{i * 7919 % 100003}@x{i % 5}.org\n" for i in range(count))
    (place.local / f"{name}.csv").write_text("id,n,email\n" + rows)
    return "import", f"{name}.csv", "--table=t", "--key=id"


def rows(place):
    return place.run("scan", "t", env=place.direct).count("\n")


def files(place, suffix):
    return [name for name in place.names(TABLE) if name.endswith(suffix)]


def add_counter(place):
    place.run(*ADD_COUNTER, env=place.direct)


def forget_history(place):
    place.run("shell", "--expr=ALTER TABLE t SET HISTORY = 0", env=place.direct)


def clean_up_at_once(place):
    place.run("compact", "t", env={**place.direct, "ROWMILL_LEASE_SECONDS": "0"})


def test_a_table_behaves_as_a_local_one(home, examples):
    steps = [
        load(home, "a", 30000),
        load(home, "b", 30000),
        load(home, "a", 30000),
        ("produce", "t", "--producer=regex", "--from=email", "--to=domain", "--regex=.*@(.*)"),
        ("group", "t", "--by=domain", "--agg=count,sum:info:n"),
        ("mapreduce", "t", "--mapper=grouping", "--by=domain", "--columns=info:n", "--format=csv"),
        ADD_COUNTER,
        ("increment", "t", "a1", "c:n"),
        ("get", "t", "a1", "b7"),
        ("compact", "t"),
        ("scan", "t"),
        ("scan", "t", "--as-of=1"),
        ("rollback", "t", "2"),
        ("scan", "t"),
        ("install", "other"),
        ("ls",),
    ]
    for step in steps:
        assert home.run(*step) == home.run(*step, "--home=local"), step
    home.run("check", "t")
    assert rows(home) == 60000 and files(home, ".seg") and not files(home, ".lock")
    assert "import" in home.run("job-history")
    assert not list(home.local.glob(f"{home.kind}:*"))


def test_rejects_go_under_the_home(home):
    (home.local / "a.csv").write_text("id,n\na,1\nb,2,3\n")
    said = home.call("import", "a.csv", "--table=t", "--key=id", "--max-rejects=1").stderr
    folder = said[said.index("home/rejects/") :].split()[0].split("/")[:3]
    assert b"b,2,3\n" in home.get("/".join(folder) + "/1-a.csv")


def test_requests_are_few(home):
    most = {"s3": (30, 12), "hdfs": (60, 30)}[home.kind]
    assert home.counters(*load(home, "a", 30000))["STORAGE_REQUESTS"] <= most[0]
    assert home.counters("group", "t", "--agg=sum:info:n")["STORAGE_REQUESTS"] <= most[1]


def test_racing_writers_all_land(home):
    jobs = [load(home, name, 20000) for name in "abcd"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda job: home.run(*job), jobs))
        add_counter(home)
        list(pool.map(lambda _: home.run("increment", "t", "a0", "c:n"), range(12)))
    assert rows(home) == 80000
    assert json.loads(home.run("get", "t", "a0"))["c:n"] == 12
    home.run("check", "t")


def test_a_writer_that_is_overtaken_commits_next(home):
    home.run(*load(home, "a"))
    rival = load(home, "b")
    home.proxy().on(COMMIT, after(lambda: home.run(*rival, env=home.direct)))
    home.run(*load(home, "c"))
    assert rows(home) == 3


@pytest.mark.parametrize("fault", [lose_reply, lose_request, answer(503, "SlowDown")])
def test_a_commit_is_made_once(home, fault):
    home.run(*load(home, "a"))
    add_counter(home)
    rule = home.proxy().on(COMMIT, fault)
    home.run("increment", "t", "a0", "c:n")
    assert rule["hits"] == 2
    assert json.loads(home.run("get", "t", "a0"))["c:n"] == 1


def test_a_commit_in_doubt_keeps_its_files(home):
    home.run(*load(home, "a"))
    proxy = home.proxy()

    def go_down(request):
        forward(request)
        proxy.on("", answer(403, "AccessDenied"), times=1000)

    proxy.on(COMMIT, go_down)
    assert "may have been made" in home.fail(*load(home, "b", 30000))
    assert rows(home) == 30001


@pytest.mark.parametrize("place", ["s3"], indirect=True)
def test_a_store_that_ignores_conditions_holds_no_tables(home):
    home.proxy().on("", ignore_conditions, times=1000)
    assert "ignores If-None-Match" in home.fail(*load(home, "a", 30000))
    assert home.names(TABLE) == ["probe"]
    home.run("group", "a.csv", "--agg=count", f"--output={home.url}/o.csv")
    assert home.get("o.csv") == b"count\n30000\n"


def test_clean_up_spares_what_is_leased(home):
    for name in "ab":
        home.run(*load(home, name, 30000))
    forget_history(home)
    before = set(files(home, ".seg"))
    home.run("compact", "t")
    assert before <= set(files(home, ".seg"))
    clean_up_at_once(home)
    assert "000000000001.log" not in files(home, ".log")
    assert rows(home) == 60000
    home.run("check", "t")


@pytest.mark.parametrize("place", ["s3"], indirect=True)
def test_a_lease_counts_from_a_compaction_and_not_from_the_commit_before(home):
    for name in "ab":
        home.run(*load(home, name, 30000))
    forget_history(home)
    time.sleep(11)
    home.run("compact", "t", env={**home.env, "ROWMILL_LEASE_SECONDS": "10"})
    assert files(home, ".log") == [f"{n:012}.log" for n in (1, 2, 3, 4)]


def scan_across_a_clean_up(home, lease, pause):
    job = load(home, "a", 30000)
    home.run(*job)
    forget_history(home)

    def replace():
        home.run(*job, "--replace", env=home.direct)
        home.run("compact", "t", env=home.direct)
        time.sleep(pause)
        home.run("compact", "t", env={**home.direct, "ROWMILL_LEASE_SECONDS": str(lease)})

    rule = home.proxy().on(r"\.seg", after(replace))
    done = home.call("scan", "t", "--threads=1")
    assert rule["hits"]
    return done


def test_a_reader_within_its_lease_reads_all(home):
    done = scan_across_a_clean_up(home, lease=20, pause=4)
    assert (done.returncode, done.stdout.count("\n")) == (0, 30000)


def test_a_reader_that_outlasts_its_lease_fails(home):
    done = scan_across_a_clean_up(home, lease=2, pause=4)
    assert done.returncode == 1 and ".seg" in done.stderr


def test_clean_up_removes_what_was_replaced(home):
    job = load(home, "a", 30000)
    home.run(*job)
    old = set(files(home, ".seg"))
    home.run(*job, "--replace")
    forget_history(home)
    clean_up_at_once(home)
    assert old and not old & set(files(home, ".seg"))
    assert rows(home) == 30000


def test_a_stalled_writer_does_not_reuse_a_number(home):
    home.run(*load(home, "a"))
    forget_history(home)
    add_counter(home)
    rivals = [load(home, name) for name in "bc"]

    def go_on():
        for rival in rivals:
            home.run(*rival, env=home.direct)
        clean_up_at_once(home)

    home.proxy().on(r"^PUT [^?]*\.log$|CREATE", after(go_on))
    assert "was cleaned up" in home.fail("increment", "t", "a0", "c:n")
    assert rows(home) == 3
    home.run("check", "t")
    home.run("log", "t")


def test_a_stalled_creator_does_not_reuse_the_first_number(home):
    rivals = [load(home, name) for name in "bc"]

    def go_on():
        for rival in rivals:
            home.run(*rival, env=home.direct)
        forget_history(home)
        clean_up_at_once(home)

    home.proxy().on(r"^PUT [^?]*\.log$|CREATE", after(go_on))
    assert "was cleaned up" in home.fail(*load(home, "a"))
    assert rows(home) == 2 and "000000000001.log" not in files(home, ".log")


def test_a_writer_whose_segments_were_removed_commits_nothing(home):
    """Its lease ends after it has checked it, so only the fence can stop it."""
    home.run(*load(home, "a"))
    forget_history(home)
    rule = home.proxy().on(COMMIT, after(lambda: clean_up_at_once(home)))
    said = home.fail(*load(home, "b", 30000))
    assert rule["hits"] == 1 and ("outlasted its lease" in said or "was cleaned up" in said)
    assert rows(home) == 1 and not files(home, ".seg")
    home.run("check", "t")


def test_a_dropped_table_leaves_only_a_tombstone(home):
    for name in "ab":
        home.run(*load(home, name, 30000))
    home.run(*DROP)
    assert set(home.names(TABLE)) - {"probe"} == {"000000000003.log"}
    assert "no table" in home.fail("scan", "t") and "no table" in home.fail(*DROP)
    assert "t" not in home.run("ls", "default").split()
    home.run(*load(home, "a", 20000))
    home.run(*load(home, "c"))
    assert rows(home) == 20001 and home.run("log", "t").count("\n") == 2
    assert home.run("scan", "t", "--as-of=1").count("\n") == 20000
    for name in home.names(TABLE):
        (home.local / TABLE).mkdir(parents=True, exist_ok=True)
        (home.local / TABLE / name).write_bytes(home.get(f"{TABLE}/{name}"))
    assert home.run("log", "t", "--home=home") == home.run("log", "t")
    forget_history(home)
    clean_up_at_once(home)
    home.run("check", "t")
    assert rows(home) == 20001 and "000000000003.log" in files(home, ".log")


def test_an_interrupted_drop_is_finished_later(home):
    proxy = home.proxy()
    for finish in (lambda: home.fail(*DROP), lambda: home.run(*load(home, "b"))):
        home.run(*load(home, "a", 30000))
        proxy.on("^DELETE", answer(403, "AccessDenied"))
        assert "the table is dropped" in home.fail(*DROP)
        assert "no table" in home.fail("scan", "t") and files(home, ".seg")
        finish()
        home.call("compact", "t")
        assert not files(home, ".seg")
    assert rows(home) == 1


@pytest.mark.parametrize("drops", [1, 2])
def test_a_stalled_writer_spares_the_next_table(home, drops):
    home.run(*load(home, "a"))
    add_counter(home)
    rival = load(home, "b", 2)

    def replace():
        for _ in range(drops):
            home.run(*DROP, env=home.direct)
            home.run(*rival, env=home.direct)

    home.proxy().on(COMMIT, after(replace))
    home.fail("increment", "t", "a0", "c:n")
    assert rows(home) == 2
    home.run("check", "t")


@pytest.mark.parametrize("step", [r"^DELETE .*\.log", r"^DELETE .*\.seg"])
def test_a_stalled_drop_spares_the_next_table(home, step):
    home.run(*load(home, "a", 30000))
    rival = load(home, "b", 20000)
    home.proxy().on(step, after(lambda: home.run(*rival, env=home.direct)))
    home.run(*DROP)
    assert rows(home) == 20000
    home.run("check", "t")


def test_a_drop_that_is_overtaken(home):
    home.run(*load(home, "a"))
    forget_history(home)
    rivals = [load(home, name, 20000) for name in "bc"]

    def go_on():
        home.run(*rivals[0], env=home.direct)
        clean_up_at_once(home)

    proxy = home.proxy()
    proxy.on(r"^PUT [^?]*\.log$|CREATE", after(go_on))
    assert "was cleaned up" in home.fail(*DROP)
    assert rows(home) == 20001
    home.run("check", "t")
    proxy.on(COMMIT, after(lambda: home.run(*rivals[1], env=home.direct)))
    home.run(*DROP)
    assert "no table" in home.fail("scan", "t") and not files(home, ".seg")


def test_an_instance_is_dropped(home):
    job = (*load(home, "a")[:2], "--table=other/t")
    for _ in range(2):
        home.run("install", "other")
        home.run(*job)
        assert home.run("scan", "other/t").count("\n") == 1
        home.run("uninstall", "other", "--drop-tables")
        assert "other" not in home.run("ls") and "no instance" in home.fail(*job)


def test_a_staged_import(home):
    home.run(*load(home, "a", 30000))
    stage = f"{home.url}/stage"
    job = (
        *("produce", "t", "--producer=regex", "--from=email", "--to=user", "--regex=(.*)"),
        f"--output=format=hfile table=t file={stage}",
    )
    home.run("shell", '--expr=ALTER TABLE t ADD COLUMN info:user "string"')
    count = ("group", "t", "--agg=count:info:user", "--format=csv")
    home.run(*job)
    assert any(name.endswith(".seg") for name in home.names("stage"))
    assert home.run(*count).endswith("\n0\n") and "already exists" in home.fail(*job)
    home.run("bulk-load", "t", f"--hfile={stage}")
    assert home.run(*count).endswith("\n30000\n") and home.names("stage") == []
    assert "holds no staged import" in home.fail("bulk-load", "t", f"--hfile={stage}")
    home.run("check", "t")


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: bytes(len(data))])
def test_a_damaged_segment_is_named(home, damage):
    home.run(*load(home, "a", 30000))
    name = files(home, ".seg")[0]
    home.put(f"{TABLE}/{name}", damage(home.get(f"{TABLE}/{name}")))
    assert name in home.fail("scan", "t") and name in home.fail("check", "t")
