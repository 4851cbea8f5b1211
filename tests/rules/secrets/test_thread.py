import base64
import json
import re
import textwrap
from collections import deque, namedtuple
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from react_loop.rules.secrets.thread import Secrets, UnknownPlaceholder
from support.planted import API_KEY, PRIVATE_KEY, SECRETS

VALUE = "Xk9mQ2v/Lp7Rt4Wz8Nb3c"


def knowing(*values):
    secrets = Secrets()
    for value in values:
        secrets.add(value, "password")
    return secrets


def marks(text):
    return re.findall(r"\[REDACTED:\w+\]", text)


def test_a_value_learnt_by_its_label_is_hidden_without_it():
    secrets = Secrets()
    first, second = marks(secrets.redact("unzip -P swordfish\npassword: swordfish"))
    assert first == second == secrets.redact("swordfish")
    assert secrets.redact("swordfishes") == "swordfishes"


def test_values_have_their_own_placeholders_and_get_them_back():
    secrets, text = Secrets(), "[dev]\npassword = first1\n[prod]\npassword = second2\n"
    dev, prod = marks(secrets.redact(text))
    assert secrets.restore({"moved": [f"{prod} {dev}"], "n": 1}) == {"moved": ["second2 first1"], "n": 1}


@pytest.mark.parametrize(
    "changed",
    [
        VALUE[:10],
        VALUE[9:],
        "\n".join(textwrap.wrap(VALUE, 4)),
        " ".join(VALUE),
        VALUE[::-1],
        VALUE.upper(),
        VALUE.encode().hex(" "),
        quote(VALUE, safe=""),
        *(base64.b64encode(f"{lead}{VALUE}\n".encode()).decode() for lead in ("", "A=", "bob:")),
    ],
)
def test_a_value_is_hidden_cut_up_or_encoded(changed):
    secrets = knowing(VALUE)
    shown = secrets.redact(f"<{changed}>")
    assert marks(shown) and len(re.sub(r"\[REDACTED:\w+\]|\W", "", shown)) <= 12
    assert secrets.restore(shown) == f"<{changed}>"


def test_part_of_a_passphrase_is_hidden():
    assert "thistle" not in knowing("violet anchor mango thistle").redact("ends in mango thistle")


@pytest.mark.parametrize(
    ("source", "elsewhere"),
    [
        ("DB_PASSWORD=postgres", "image: postgres"),
        ("DB_USER=airflow\nDB_PASSWORD=airflow", "import airflow"),
        ("DB_PASSWORD=my-secret-password-1", "Enter your secret password."),
        ("DB_PASSWORD=Summer2024!", "Sales for summer 2024"),
        ("DB_PASSWORD=482913", "order 14829130, 0.482913"),
        (PRIVATE_KEY, "It starts with BEGIN PRIVATE KEY."),
    ],
)
def test_ordinary_words_near_a_secret_stay(source, elsewhere):
    secrets = Secrets()
    assert marks(secrets.redact(source))
    assert secrets.redact(elsewhere) == elsewhere


def test_settings_teach_secrets_and_nothing_else():
    plain = {"PORT": "5432", "MODEL": "claude-3-5-sonnet-20241022", "GIT_SHA": "9fceb02d0ae598e95dc970b7"}
    secrets = Secrets()
    hidden = {"SMTP_PASS": "two words", "STRIPE": "Hj6Ds1Yq5uZw2Ex7", "DB": "postgres://bo:Tr0ub4dor@h/db"}
    secrets.learn_settings(plain | hidden, private=True)
    assert secrets.values() == ["two words", "Hj6Ds1Yq5uZw2Ex7", "Tr0ub4dor"]


def test_each_entry_of_a_list_is_a_secret_and_a_dummy_key_is_none():
    secrets = Secrets()
    secrets.learn_settings({"SERVER_TOKENS": "ann:plain-words-here-1,bo:other-words-there-2"})
    secrets.add("sk-no-key-required")
    assert len(marks(secrets.redact("bo other-words-there-2 sk-no-key-required"))) == 1


def test_a_placeholder_of_another_thread_is_refused_even_if_it_was_seen():
    theirs, ours = knowing(VALUE).redact(VALUE), knowing(VALUE)
    ours.note_literals(theirs)
    assert ours.redact(VALUE) != theirs
    with pytest.raises(UnknownPlaceholder, match="ask the user"):
        ours.restore(theirs)


def test_a_bare_placeholder_is_text_only_where_it_was_read_as_text():
    secrets = Secrets()
    secrets.note_literals('return "[REDACTED:email]"')
    assert secrets.restore("[REDACTED:email]") == "[REDACTED:email]"
    with pytest.raises(UnknownPlaceholder):
        secrets.restore("[REDACTED:password]")


def test_a_value_lifted_out_of_json_loses_its_escapes():
    secrets, text = Secrets(), json.dumps({"password": 'a"b\\c9'})
    shown = secrets.redact(text)
    assert secrets.restore(shown) == text
    assert secrets.restore(json.loads(shown)) == {"password": 'a"b\\c9'}


@pytest.mark.parametrize("blank_lines", [0, 2, 4])
def test_a_private_key_comes_back_with_or_without_its_blank_lines(blank_lines):
    secrets = Secrets()
    (mark,) = marks(secrets.redact(PRIVATE_KEY))
    assert secrets.restore(mark + "\n" * blank_lines + "\nend") == f"{PRIVATE_KEY}\nend"


def test_what_a_model_wrote_is_not_hidden_for_its_label():
    written = 'password = "test123"; ping postgres://u:$(id)@h'
    assert knowing(VALUE).hide(written) == written
    assert len(marks(knowing(VALUE).hide(f"{VALUE} {API_KEY}"))) == 2


@pytest.mark.parametrize(
    "data",
    [
        {"columns": ["name", "password"], "rows": [["ann", VALUE]]},
        [("name", "password", "age"), ("ann", VALUE, 3)],
        [("X-Api-Key", VALUE)],
        [{"name": "DB_PASSWORD", "value": VALUE}],
        {"log": deque([f"with {VALUE}"]), "password": [VALUE]},
        namedtuple("Login", "password")(VALUE),
        SecretStr(VALUE),
        ValueError(f"password={VALUE}"),
    ],
)
def test_secrets_in_data(data):
    shown = repr(Secrets().redact_value(data))
    assert VALUE not in shown and marks(shown)


def test_records_that_all_refer_to_each_other_are_walked_once():
    people = [{"name": f"p{n}"} for n in range(40)]
    for person in people:
        person["knows"] = list(people)
    assert "p39" in json.dumps(Secrets().redact_value(people))


PIECES = [*SECRETS, PRIVATE_KEY, VALUE, VALUE[:9], VALUE[9:], "password", "token", "=", ": ", '"', " ", "\n"]
PIECES += ["\r\n", "密码：", "://", "@", "a:", "13812345678", "x.com", "\ud800", "İ", ",", "abc123", "\0"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map("".join), st.booleans())
def test_any_text_keeps_its_lines_and_comes_back(text, personal):
    secrets = Secrets(personal=personal)
    secrets.add(VALUE)
    shown = secrets.redact(text)
    assert VALUE not in shown and shown.count("\n") == text.count("\n")
    assert secrets.restore(shown) == text
