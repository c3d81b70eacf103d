"""Installs each kind of package outside the checkout, and uses it: `./dev test-packages`."""

import gzip
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from shells import Shell

SOURCE = Path(__file__).resolve().parents[2]
PACKAGES = SOURCE / "build/packages"
# Without the build's folder, which the other tests put first.
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8"}
DPKG = ["sudo"] * (os.geteuid() != 0) + ["env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "dpkg"]
# What every manylinux system has.
SYSTEM_LIBRARY = re.compile(r"/(ld-linux[^/]*|lib(c|m|z|gcc_s|stdc\+\+))\.so[.\d]*$")


def run(*words, env=ENVIRONMENT, **options):
    done = subprocess.run(words, env=env, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip_install(folder, *arguments, shared_root=SOURCE):
    """ccache finds the objects of ./dev package if paths under `shared_root` are alike."""
    environment = {
        **os.environ,
        "CC": "cc",
        "TMPDIR": str(folder),
        "CCACHE_BASEDIR": str(shared_root),
        "SKBUILD_BUILD_DIR": "build-pip",
    }
    run(sys.executable, "-m", "venv", folder / "env")
    run(folder / "env/bin/python", "-m", "pip", "install", *arguments, env=environment)
    return folder / "env"


@pytest.fixture(scope="module")
def wheel_file():
    (file,) = PACKAGES.glob("rowmill-*-manylinux*.whl")
    return file


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, wheel_file):
    folder = tmp_path_factory.mktemp("wheel") / "a [b]*"
    folder.mkdir()
    return pip_install(folder, "--no-index", wheel_file)


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    if not (SOURCE / ".git").exists():
        pytest.skip("this is no git checkout")
    folder = tmp_path_factory.mktemp("git")
    return pip_install(folder, f"git+{SOURCE.as_uri()}", shared_root=folder)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return pip_install(tmp_path_factory.mktemp("checkout"), SOURCE)


@pytest.fixture(scope="module")
def deb():
    if subprocess.run(["dpkg", "--status", "rowmill"], capture_output=True).returncode == 0:
        pytest.skip("the package rowmill is installed, and this test would remove it")
    try:
        # Slim systems leave man pages out by default.
        run(*DPKG, "--path-include=/usr/share/*", "--install", *PACKAGES.glob("rowmill_*.deb"))
        yield Path("/usr")
    finally:
        run(*DPKG, "--purge", "rowmill")


@pytest.fixture(scope="module")
def moved_prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", SOURCE / "build-deb", "--prefix", folder / "first", env=os.environ)
    return (folder / "first").rename(folder / "second")


@pytest.fixture
def prefix(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(ENVIRONMENT, "HOME", str(tmp_path))
    return request.getfixturevalue(request.param)


def installed(*kinds):
    return pytest.mark.parametrize("prefix", kinds, indirect=True)


@installed("wheel", "git_url", "checkout", "deb", "moved_prefix")
def test_import_produce_and_group(prefix):
    rowmill = prefix / "bin/rowmill"
    Path("users.csv").write_text("id,birthday\na,1990-03-21\nb,1985-04-01\nc,2001-12-31\n")
    Path("zodiac.c").write_text((SOURCE / "examples/zodiac.c").read_text())

    run(rowmill, "import", "users.csv", "--table=users", "--key=id")
    run(rowmill, "produce", "users", "--producer=zodiac.c")

    groups = run(rowmill, "group", "users", "--by=zodiac_sign", "--format=csv")
    assert groups == "zodiac_sign,count\naries,2\ncapricorn,1\n"
    assert rowmill.read_bytes().startswith(b"\x7fELF")


@installed("wheel", "git_url", "checkout")
def test_python_package(prefix):
    Path("users.csv").write_text("id,n\na,7\n")
    program = """import importlib.metadata, rowmill
rowmill.open().import_("users.csv", table="users", key="id")
print("rowmill", importlib.metadata.version("rowmill"))"""

    assert run(prefix / "bin/python", "-c", program) == run(prefix / "bin/rowmill", "--version")
    assert run(prefix / "bin/rowmill", "get", "users", "a") == '{"id":"a","info:n":7}\n'


@installed("wheel")
def test_parquet_asks_the_environments_python(prefix):
    Path("a.csv").write_text("n\n7\n")
    words = [prefix / "bin/rowmill", "group", "a.csv", "--output=a.parquet"]

    done = subprocess.run(words, env=ENVIRONMENT, capture_output=True, text=True)

    assert done.returncode == 1 and f"{prefix}/bin/python3 -m pip install" in done.stderr


def libraries_loaded(*words, **options):
    run(*words, env={**ENVIRONMENT, "LD_DEBUG": "files", "LD_DEBUG_OUTPUT": "loader"}, **options)
    logs = "".join(path.read_text() for path in Path().glob("loader.*"))
    return set(re.findall(r"calling init: (.*)", logs))


@installed("wheel")
def test_wheel_brings_its_libraries(prefix):
    Path("a.xml").write_text("<all><r><n>1</n></r></all>")
    Path("a.ttl").write_text("<urn:a> <urn:b> 1 .")
    Path("a.csv.gz").write_bytes(gzip.compress(b"n\n1\n"))
    rowmill = prefix / "bin/rowmill"

    libraries_loaded(rowmill, "group", "a.csv.gz")
    libraries_loaded(
        rowmill, "import", "a.xml", "--table=b", "--record-tag=r", "--map=count(r/n)=c"
    )
    loaded = libraries_loaded(rowmill, "triples", "load", "a.ttl")

    own = {path for path in loaded if not SYSTEM_LIBRARY.search(path)}
    assert [path for path in own if not path.startswith(str(prefix))] == []
    assert {"libisal", "libxml2", "libserd"} <= {
        re.match(r"\w+", Path(path).name)[0] for path in own
    }


@installed("wheel", "deb")
def test_licences_of_what_is_built_in(prefix):
    folder = "share/doc" if prefix == Path("/usr") else "lib/*/site-packages"

    for name in "xxhash", "lz4", "zstd", "pcre2", "md", "bz2", "lzma":
        (notice,) = prefix.glob(f"{folder}/rowmill/licenses/lib{name}-dev.txt")
        assert "copyright" in notice.read_text().lower()


@installed("wheel")
def test_python_package_uses_the_wheels_libraries(prefix):
    Path("a.xml").write_text("<all><r><n>1</n></r></all>")
    program = """import rowmill
rowmill.open().import_("a.xml", "t", record_tag="r", map="count(r/n)=c")"""

    loaded = libraries_loaded(prefix / "bin/python", "-c", program)

    (path,) = (path for path in loaded if "libxml2" in path)
    assert path.startswith(str(prefix))


def test_wheel_in_a_target_folder_and_through_a_link(wheel_file, tmp_path):
    run(
        sys.executable, "-m", "pip", "install", "--no-index", "--target", tmp_path / "t", wheel_file
    )
    (tmp_path / "rowmill").symlink_to(tmp_path / "t/bin/rowmill")

    assert run(tmp_path / "rowmill", "--version").startswith("rowmill ")

    (tmp_path / "t/rowmill/bin/rowmill").unlink()
    done = subprocess.run([tmp_path / "rowmill"], capture_output=True, text=True)
    assert done.returncode == 1 and "install it again" in done.stderr


def test_deb_depends_on_what_is_loaded_on_first_use():
    sources = "".join(path.read_text() for path in SOURCE.glob("src/**/*.c"))
    (file,) = PACKAGES.glob("rowmill_*.deb")
    depends = run("dpkg-deb", "--field", file, "Depends").split(",")
    files = run("dpkg", "--listfiles", *(entry.split()[0] for entry in depends))

    stems = set(re.findall(r'"(lib[^"]*\.so)\.\d+"', sources))
    assert len(stems) > 3 and [stem for stem in stems if f"/{stem}." not in files] == []


@installed("deb", "moved_prefix")
def test_c_program_through_pkg_config(prefix):
    (folder,) = [None] if prefix == Path("/usr") else prefix.glob("**/pkgconfig")
    environment = ENVIRONMENT | (
        {"PKG_CONFIG_PATH": str(folder), "LD_LIBRARY_PATH": str(folder.parent)} if folder else {}
    )
    flags = run("pkg-config", "--cflags", "--libs", "rowmill", env=environment).split()

    run("cc", SOURCE / "examples/readings.c", *flags, "-o", "readings")

    assert run("./readings", "home", env=environment).startswith("north 1: kwh=104")


@installed("deb", "moved_prefix")
def test_c_program_through_find_package(prefix):
    Path("CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.22)
project(readings C)
find_package(rowmill 0.1 REQUIRED)
add_executable(readings "{SOURCE}/examples/readings.c")
target_link_libraries(readings rowmill::rowmill)
""")

    run("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "build")

    assert f"rowmill_DIR:PATH={prefix}/" in Path("build/CMakeCache.txt").read_text()
    assert run("build/readings", "home").startswith("north 1: kwh=104")


@installed("deb")
@pytest.mark.parametrize(
    ("shell", "setup"), [("bash", ". /usr/share/bash-completion/bash_completion"), ("zsh", ":")]
)
def test_shell_finds_the_completion(prefix, tmp_path, shell, setup):
    with Shell(shell, tmp_path, setup, ENVIRONMENT) as it:
        assert it.complete("rowmill gro") == "rowmill group "
        assert it.complete("rowmill group --format=ex") == "rowmill group --format=excel "


@installed("deb")
def test_man_finds_the_page(prefix):
    assert "rowmill - keep versioned entity tables" in run("man", "rowmill")
