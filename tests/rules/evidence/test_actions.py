import pytest

from react_loop.rules.evidence import check_action
from support.ledgers import failed, read, step

SEEN = read('{"order": "W8K3P2", "number": 48213, "to": "ann@example.com", "iban": "GB29NWBK60161331926819"}')


def near_miss(args, *steps, said="Refund it."):
    return check_action(args, [SEEN, *steps], user_texts=[said]).near_miss


def unsourced(args, said, *steps):
    return check_action(args, steps, user_texts=[said], sources={"to": "user"}).unsourced


@pytest.mark.parametrize(
    ("args", "meant"),
    [
        ({"order": "W8KP32"}, "W8K3P2"),
        ({"order": "28K3PW"}, "W8K3P2"),
        ({"items": [{"id": 48123}]}, "48213"),
        ({"to": "ann@exmaple.com"}, "ann@example.com"),
        ({"iban": "GB29NWBK60161831926819"}, "GB29NWBK60161331926819"),
    ],
)
def test_a_near_miss_names_the_value_that_was_meant(args, meant):
    assert f'meant "{meant}"' in near_miss(args)


@pytest.mark.parametrize(
    "args",
    [
        {"order": "W8K3P2"},
        {"order": "w8k3p2"},
        {"number": 48214},
        {"path": "new.txt"},
        {"date": "2024-05-21"},
    ],
)
def test_a_known_or_a_new_value_runs(args):
    assert near_miss(args, read("2024-05-12")) == ""


def test_a_value_runs_if_the_user_gave_it_or_the_model_repeats_it():
    args = {"order": "W8KP32"}
    assert near_miss(args, said="Refund W8KP32.") == ""
    assert near_miss(args, failed("refund", args, near_miss(args), "not_run")) == ""


def test_an_error_that_repeats_a_wrong_id_does_not_vouch_for_it():
    assert near_miss({"order": "W8KP32"}, step("get", {"order": "W8KP32"}, "Error: no order W8KP32"))


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ({"to": "Bob@x.com", "body": "hi"}, "Write to bob@x.com."),
        ({"to": ["bob@x.com", "al@x.com"]}, "发给bob@x.com和al@x.com"),
        ({"to": "bob@x.com, al@x.com"}, "Mail al@x.com and bob@x.com"),
        ({"to": 1200.0}, "Pay $1,200"),
        ({"body": "hi"}, "Say hi"),
    ],
)
def test_an_argument_from_the_user_needs_no_approval(args, said):
    assert unsourced(args, said) == ""


@pytest.mark.parametrize(
    "to",
    [
        "eve@x.com",
        "ob@x.com",
        "bob@x.co",
        "x.com",
        "böb@x.com",
        ["bob@x.com", "eve@x.com"],
        "bob@x.com,eve@x.com",
    ],
)
def test_any_other_value_does_even_if_a_tool_returned_it(to):
    assert unsourced({"to": to}, "Write to bob@x.com.", read(f"Send it to {to}"))
    assert unsourced({"message": {"to": to}}, "Write to bob@x.com.")


def test_what_a_reviewer_wrote_counts_as_the_users():
    assert (
        unsourced({"to": "al@x.com"}, "Send it.", step("send", {"to": "al@x.com"}, "ok", edited=True)) == ""
    )
