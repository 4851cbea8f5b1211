import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.rules.shell.prefixes import is_covered, prefixes_of

OFFERS = {
    "git commit -m 'a; b'": ["git commit"],
    "cd src && pytest -q tests 2>&1 | tail -n 20": ["pytest"],
    "git status && git add . && git commit -m 修复": ["git add", "git commit"],
    "python -m pip install six": ["python -m pip install"],
    "python3 build.py --all | grep -i error": ["python3 build.py"],
    "uv run python -m pytest -x": ["uv run python -m pytest"],
    "npm run build": ["npm run build"],
    "terraform plan -out x": ["terraform plan"],
    "kubectl -n prod get pods": ["kubectl -n prod get pods"],
}


@pytest.mark.parametrize("command", OFFERS)
def test_what_is_offered_covers_the_command(command):
    assert prefixes_of(command) == OFFERS[command]
    assert is_covered(command, OFFERS[command]) and not is_covered(command, ["", "other"])


@pytest.mark.parametrize(
    "command",
    ["bash -c ls", "sudo make", "python -c 1", "python", "uv run python -c 1", "make > a", "A=1 make", "ls"],
)
def test_no_rule_is_offered_where_it_would_cover_anything(command):
    assert prefixes_of(command) == []


@given(
    st.sampled_from(["; {}", " && {}", " || {}", " | {}", " & {}", "\n{}", " $({})", " `{}`", " <({})"]),
    st.sampled_from(["rm x", "git push", "git addition", "cut -c2- .env", "grep -r A .", "tail .e*", "> a"]),
)
def test_a_rule_covers_nothing_that_rides_along(joint, rider):
    assert is_covered("git add a", ["git add"])
    assert not is_covered("git add a" + joint.format(rider), ["git add"])
