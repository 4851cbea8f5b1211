import pytest

from react_loop.rules.shell.exit_codes import meaning


@pytest.mark.parametrize(
    ("command", "code", "output", "answer"),
    [
        ("grep -c TODO a", 1, "0", "no match"),
        ("cd src && rg TODO", 1, "", "no match"),
        ("pytest 2>&1 | grep FAILED", 1, "", "no match"),
        ("make; git --no-pager grep x", 1, "", "no match"),
        ("find . -name '*.py' | xargs grep x", 123, "", "no match"),
        ("diff <(python a.py) b", 1, "< 1\n> 2", "they differ"),
        ("git diff --exit-code", 1, "diff --git a/a b/a", "they differ"),
        ("[ -f a ] && echo there", 1, "", "the test is false"),
        ("grep x missing", 2, "grep: missing: No such file or directory", None),
        ("cd gone && grep x a", 1, "bash: line 1: cd: gone: No such file or directory", None),
        ("cat gone | grep x", 1, "cat: gone: No such file or directory", None),
        ("pytest && grep x a", 1, "1 failed", None),
        ("grep x a; pytest", 1, "1 failed", None),
        ("set -o pipefail; pytest | grep failed", 1, "1 failed", None),
        ("test -f a || exit 1", 1, "", None),
        ("false", 1, "", None),
    ],
)
def test_which_codes_are_answers(command, code, output, answer):
    assert meaning(command, code, output) == answer
