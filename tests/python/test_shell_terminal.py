"""The shell on a pseudo-terminal: editing, history, completion and errors."""

import os
import pty
import select
import signal
import termios
import time

import pytest
from helpers import Rowmill

UP, LEFT, INTERRUPT, END = "\x1b[A", "\x1b[D", "\x03", "\x04"
PATIENCE = 60


class Terminal:
    def __init__(self, folder):
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            os.chdir(folder)
            environment = {**os.environ, "HOME": str(folder), "TERM": "xterm", "LC_ALL": "C"}
            os.execve(os.environ["ROWMILL"], ["rowmill", "shell"], environment)
        self.unread = b""
        self.expect("schema> ")

    def expect(self, text):
        """Returns what was shown before `text`."""
        wanted = text.replace("\n", "\r\n").encode()
        while wanted not in self.unread:
            assert select.select([self.descriptor], [], [], PATIENCE)[0], self.unread
            self.unread += os.read(self.descriptor, 4096)
        before, self.unread = self.unread.split(wanted, 1)
        return before.decode()

    def type(self, keys, then="\nschema> "):
        # Until the editor has taken over the terminal, the keys would not reach it one by one.
        deadline = time.monotonic() + PATIENCE
        while termios.tcgetattr(self.descriptor)[3] & termios.ICANON:
            assert time.monotonic() < deadline
            time.sleep(0.005)
        os.write(self.descriptor, keys.encode())
        return self.expect(then)

    def wait(self):
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        self.pid = None
        return status

    def close(self):
        if self.pid:
            os.kill(self.pid, signal.SIGKILL)
            self.wait()
        os.close(self.descriptor)


@pytest.fixture
def start(tmp_path):
    Rowmill(tmp_path).run(
        "shell", '--expr=CREATE TABLE users WITH LOCALITY GROUP g (FAMILY info (name "string"))'
    )
    terminals = []

    def start_one():
        terminals.append(Terminal(tmp_path))
        return terminals[-1]

    yield start_one
    for terminal in terminals:
        terminal.close()


def test_statements_span_lines_and_can_be_edited(start):
    terminal = start()
    terminal.type("ALTER TABLE users SET DESCRIPTION = 'a;\n", then="-> ")
    assert "OK." in terminal.type(f"gröe';{LEFT * 3}ß\n")
    assert "users\ta;\\ngröße" in terminal.type("SHOW TABLES;\n")
    terminal.type("quit\n", then="quit")
    assert terminal.wait() == 0


def test_tab_completes_keywords_tables_and_columns(start):
    terminal = start()
    assert "OK." in terminal.type("alt\tus\t ren\tco\tin\t:n\t AS title;\n")
    assert "Column info:title" in terminal.type("desc\tu\t;\n")
    assert "CLASSES   INSTANCES   MODULES   TABLES" in terminal.type("show \t", then="schema> show")


def test_an_error_is_marked_and_the_shell_goes_on(start):
    terminal = start()
    shown = terminal.type("DESCRIBE usres;\n").split("\r\n")
    assert shown[-3:] == [
        'rowmill: line 1, column 10: no table "usres"; did you mean "users"?',
        "  DESCRIBE usres;",
        "           ^",
    ]
    terminal.type(END, then="\n")
    assert terminal.wait() == 0


def test_an_interrupt_only_clears_the_statement(start):
    terminal = start()
    for _ in range(2):
        terminal.type("DROP TABLE users\n", then="-> ")
        terminal.type(INTERRUPT)
    assert "users" in terminal.type("; SHOW TABLES;\n")


def test_history_outlasts_the_shell(start):
    first = start()
    first.type("DESCRIBE\n", then="-> ")
    first.type("users;\n")
    first.type(END, then="\n")
    assert first.wait() == 0
    assert "Table: users" in start().type(f"{UP}\n")
