"""The script runner notices each kind of difference."""

import pytest
from runner import script


def problems(tmp_path, text):
    (tmp_path / "case.test").write_text(text)
    return script.run(tmp_path / "case.test", tmp_path, 60)


@pytest.mark.parametrize(
    "text",
    [
        "# why\n$ echo a; echo; echo b\na\n\nb\n\n# next\n$ true\n",
        "$ echo oops >&2; (exit 3)\n! oops\n? 3\n",
        "$ x=1\n$ echo $x\n> echo '# 2.5 s'\n1\n\\# [..] s\n",
    ],
)
def test_a_true_script_passes(tmp_path, text):
    assert problems(tmp_path, text) == []


@pytest.mark.parametrize(
    "text",
    [
        "$ echo a\nb\n",
        "$ echo a\n",
        "$ true\na\n",
        "$ echo abc\na.c\n",
        "$ printf 'a\\r\\n'\na\n",
        "$ echo oops >&2\n",
        "$ false\n",
        "$ true\n? 1\n",
        "$ exit 0\n",
    ],
)
def test_a_false_script_fails(tmp_path, text):
    assert len(problems(tmp_path, text)) == 1
