import json
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage

from react_loop.rules.secrets.redaction import (
    find_secrets,
    redact,
    redact_value,
)
from support.planted import API_KEY, BODY, GITHUB_TOKEN, KEY_LINE, LEAKY_TEXT, PASSWORD, PRIVATE_KEY, SECRETS

SHAPED = [
    API_KEY,
    GITHUB_TOKEN,
    "sk-" + BODY,
    "sk-" + "a" * 40,
    "sk-" + "abc123def456ghi789",
    "sk-" + "test-1234567890abcdef",
    "sk-" + "live-4f9a-77b2-c0de-9911-aa31",
    "sk-" + "ant-api03-" + BODY,
    "sk_" + "live_" + BODY,
    "ghp" + "_" + "a" * 36,
    "AKIA" + "QWERTYUIOPASDFGH",
    "AIza" + "Sy_" + BODY,
    "LTAI" + "5t" + BODY[:18],
    "xoxb" + "-123456789012-" + BODY,
    "hf" + "_" + BODY + "ab",
    "glpat" + "-" + BODY[:20],
    "github" + "_pat_11" + BODY,
    "lsv2" + "_pt_" + "0123456789abcdef" * 2 + "_0123456789",
    "SG" + "." + BODY[:22] + "." + BODY,
    "ya29" + "." + BODY,
    "123456789" + ":AA" + BODY + "x",
    "eyJ" + "hbGciOiJIUzI1NiJ9.eyJ" + "zdWIiOiIxIn0." + BODY,
]
LABELLED = [
    "password={}",
    "DB_PASSWORD={}",
    "DB_PASSWORD_PROD={}",
    "export PGPASSWORD='{}'",
    "  password: {}",
    "password = {}",
    'dbPassword = "{}";',
    '{{"password": "{}", "user": "bo"}}',
    '"{{\\"password\\": \\"{}\\"}}"',
    "os.environ['SMTP_PASS'] = '{}'",
    'password: str = "{}"',
    "spring.datasource.password={}",
    "<password>{}</password>",
    '<add key="DbPassword" value="{}"/>',
    "- name: DB_PASSWORD\n  value: {}",
    "Server=db;Uid=sa;Pwd={};Database=x",
    "redis://:{}@cache:6379/0",
    "https://bo:{}@example.com/a",
    "mysql -u root -p{} shop",
    "tool --password {} --verbose",
    "curl -u bo:{} https://example.com",
    "machine x login bo password {}",
    "The password is {}.",
    "CREATE USER bo IDENTIFIED BY '{}';",
    "**Password:** {}",
    "password：{}",
    "数据库密码：{}，请保密",
    "密码是{}。",
    "密码 {}",
    "client_secret: {}",
    'name,password,note\r\nbo,{},"a, b"\r\n',
    '$ cat users.tsv\n"user"\t"Password"\n"bo"\t"{}"',
    "| 用户 | 密码 |\n|---|---|\n| 小李 | {} |",
    "db:\n  password:\n    {}\n  user: bo",
    "password: >-\n  {}\n",
    "| 密码 | {} |",
    "| Admin password  | `{}` | rotated |",
    "Host | db1\nPassword | {}\n",
    "postgres://u:p@ss#w/{}@h/db",
    "postgres://u:p@ss/{}@h/db",
    "service;api_key\nmail;{}",
    'os.getenv("DB_PASSWORD", "{}")',
    "DB_PASSWORD_READONLY={}",
    "passwordForReports: {}",
    "wifi_pass = '{}'",
    "DSN=app:{}@tcp(db:3306)/app",
    "docker login -u ann -p {}",
    "redis-cli -h cache -a {} ping",
    "INSERT INTO users (name, made, password) VALUES ('o''b', now(), NULL),\n('ann', now(), '{}');",
]
TOKENS = [
    "Authorization: Bearer {}",
    "{{'Authorization': 'Basic {}'}}",
    "X-Api-Key: {}",
    "aws_secret_access_key = {}",
    "https://example.com/v1?key={}&q=1",
    "https://example.com/v1?a=1&access_token={}",
    "https://{}@example.com/repo.git",
    "Cookie: session={}; theme=dark",
    "STRIPE_KEY={}",
    "API_KEY_2={}",
    "API_KEY_OPENWEATHER={}",
    "JWT_SECRET_REFRESH={}",
    "TOKEN_GITHUB={}",
    "API_KEYS={}",
    "stripe_key: {}",
    '"SecretString": "{}"',
    "//example.com/:_authToken={}",
    "Incorrect API key provided: {}",
    "Your API key is {}",
    "API key: {}",
    "token {}",
    "API密钥：{}",
    "https://hooks.slack.com/services/T01/B01/{}",
]
ORDINARY = [
    "def login(user, password: str, token: Optional[str] = None):",
    "password = getpass.getpass()",
    "    password = request.form['password']",
    "self.password = password",
    "connect(password=password, token=args.token)",
    "connect(user=u, password=pw)",
    "    password: SecretStr",
    "Keys = (\n    RSAPrivateKey | Ed25519PrivateKey | Ed25519PublicKey | X25519PrivateKey\n)",
    "load(\n    certfile=path, password=passphrase_val\n)",
    "    password: string;",
    'API_KEY = os.environ["API_KEY"]',
    "API_KEY=os.getenv('API_KEY')",
    'PASSWORD_ENV = "DB_PASSWORD"',
    "password: ${DB_PASSWORD}",
    "token: ${{ secrets.TOKEN }}",
    "OPENAI_API_KEY=your-api-key-here",
    "PASSWORD=\nUSER=bo",
    'input("Password: ") + "x"',
    "if password == other:",
    "max_tokens=4096, token_count: 12345678",
    'eos_token = "<|endoftext|>"',
    '{"next_page_token": "CiAKGjBpNDd2Nmp2"}',
    "sort(key=lambda row: row[0])",
    "primary_key=True",
    "user, password\nhost, port",
    "word,token\nrunning,run",
    "PWD=/home/bo/project",
    "tests: 12 pass: 11 bypass=enabled1",
    "--- PASS: TestLogin2 (0.00s)",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "id 123e4567-e89b-12d3-a456-426614174000",
    "task-list-for-the-second-quarter-2024 and sk-learn-compatible-estimators",
    "https://example.com:8080/users/@bo?x=a@b",
    "git@example.com:bo/repo.git",
    'f"postgres://{user}:{password}@{host}/db"',
    "The password is incorrect. The token is expired.",
    "密码：至少八位。密码错误",
    'if line == "-----BEGIN ' + 'PRIVATE KEY-----":\n    return parse_the_rest(line)',
    "mysql -u root -p shop",
    "cat password | base64",
    "| user | password | email |",
    "| password | varchar(255) |",
    "if not password:\n    retries10\n",
    "password:\n  min_length: 12\n",
    'CACHE_KEY = "user_profile_cache_v2"\nREPORT_KEY = "exports/2024/report_01.csv"',
    "suite,n_pass,n_fail\nunit,1532,3",
    "name,season_pass\nAnn,Gold",
    "LOW_PASS=2000 high_pass: 20000Hz",
    "day,input_token\n2024-03-01,1234567",
    "MAX_TOKEN=100000",
    "token,count\nCOVID-19,7\ninternationalization,3",
    '{"forgot_password": "Forgot it?", "password": "Mot de passe"}',
    '{"password": "Contraseña", "new_password": "新しいパスワード", "old_password": "Passwort"}',
    '{"next-auth": "5.0.0-beta.4", "generate-password": "^1.7.0"}',
    "sk-1234-fix-login-page-2024",
    "PASSWORD_MIN_LENGTH=12\nPASSWORD_HASHER=argon2\nTOKEN_URL=https://example.com/oauth2/token",
    "secret_name: prod-db-2024\nkey_id: 9fceb02d0ae598e95dc970b7",
    "    password: the password of the user",
    "password_changed_at: 2024-01-15T10:30:00Z",
]
PERSONAL = [
    ("mail {}.", "bo.li+x@example.co.uk"),
    ("邮箱{}谢谢", "12345@qq.com"),
    ("请打{}找我", "13812345678"),
    ("call {}", "+86 138 1234 5678"),
    ("call {}.", "(415) 555-2671"),
    ("call {}", "+1-415-555-2671"),
    ("call {}", "+44 20 7946 0958"),
    ("a,{},b", "415-555-2671"),
    ("座机{}", "010-62345678"),
    ("phone: {}", "4155552671"),
    ("号码{}。", "11010519491231002X"),
    ("SSN {}", "078-05-1120"),
    ("card {}", "4111 1111 1111 1111"),
    ("护照号：{}", "E12345678"),
    ("他住在{}，很近", "北京市海淀区中关村大街27号3号楼502室"),
    ("地址：{}", "广东省深圳市南山区科技园南区"),
    ("at {} today", "1600 Pennsylvania Avenue NW, Washington, DC 20500"),
    ("at {}", "221B Baker Street"),
]
NUMBERS = (
    "total 1234567.89, 1 204 500, 2024-01-15 10:30:00, 1700000000, 1700000000123, v1.20.3, 192.168.100.200, "
    "0.13812345678, order 20240115000123, 100 200 3000, +12.5%, logo@2x.png, react@18.2.0, "
    "地铁10号线, 3月15号, "
    "123e4567-e89b-12d3-a456-426614174000, +1 2024-01-15, @pytest.mark.slow"
)


@pytest.mark.parametrize("secret", SHAPED, ids=range(len(SHAPED)))
@pytest.mark.parametrize("around", ["{}", "\x1b[31m{}", "用{}吧", '"a\\n{}"'])
def test_a_key_is_known_by_its_shape(secret, around):
    assert redact(around.format(secret)) in [
        around.format(f"[REDACTED:{k}]") for k in ("api_key", "token", "jwt")
    ]


@pytest.mark.parametrize(("form", "secret"), [(f, PASSWORD) for f in LABELLED] + [(f, BODY) for f in TOKENS])
def test_a_secret_is_known_by_its_label(form, secret):
    text = form.format(secret)
    clean = redact(text)
    assert secret[:6] not in clean and secret[-4:] not in clean
    assert clean.startswith(text[:2]) and find_secrets(clean) == []


@pytest.mark.parametrize(
    "secret", ["swordfish", "mysecretpassword", "SuperSecret", "p@ss#w0rd!", "123456", "a_b_c", "P@ss(w0rd)"]
)
@pytest.mark.parametrize(
    "form",
    [
        "DB_PASSWORD={}",
        "  password: {}",
        'password = "{}"',
        "amqp://u:{}@host/",
        "user=bo password={} ok=1",
        "密码：{}",
    ],
)
def test_weak_and_odd_passwords(form, secret):
    assert redact(form.format(secret)) == form.format("[REDACTED:password]")


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_intact(text):
    assert redact(text) == text
    assert redact(text, personal=True) == text


@pytest.mark.parametrize(
    "text",
    [
        PRIVATE_KEY,
        PRIVATE_KEY.replace("\n", "\r\n"),
        json.dumps({"private_key": PRIVATE_KEY}),
        PRIVATE_KEY.rsplit("\n", 1)[0],
        PRIVATE_KEY.split("\n", 1)[1],
        "\n".join(f"key.pem:{n}: {line}" for n, line in enumerate(PRIVATE_KEY.split("\n"))),
    ],
    ids=["whole", "crlf", "json", "head", "tail", "grep"],
)
def test_private_keys(text):
    clean = redact(text)
    assert KEY_LINE[20:40] not in clean and KEY_LINE[::-1][20:40] not in clean and "Zm9v" not in clean
    assert clean.count("\n") == text.count("\n")


@pytest.mark.parametrize("form", ["API_KEY={}", "x --password {}", "mysql -p{}", "curl -u bo:{}", "密码：{}"])
@pytest.mark.parametrize(
    "rest",
    [";touch a", "; ls", "$(touch${IFS}a)", "`id`", "&&make", "||true", "|sh", ">out.txt", ";./run.sh"],
)
def test_an_unquoted_value_ends_where_a_command_begins(form, rest):
    clean = redact(form.format("abc123XYZ") + rest)
    assert "abc" not in clean and clean.endswith("]" + rest)


@pytest.mark.parametrize("value", ["Xk9;2mQ#v|L7p", "Tr0ub4dor&3", "pa$$w0rd>X1", "'abc123;touch a'"])
def test_a_password_may_hold_the_shells_signs(value):
    assert redact(f"DB_PASSWORD={value}").replace("'", "") == "DB_PASSWORD=[REDACTED:password]"


@pytest.mark.parametrize(
    "form", ["BACKUP_PASSPHRASE={}\nA=1", "  password: {}  # old", "export DB_PASSWORD={}"]
)
def test_a_passphrase_goes_whole(form):
    assert redact(form.format("violet anchor mango thistle")) == form.format("[REDACTED:password]")


@pytest.mark.parametrize(
    ("table", "secret"),
    [
        ("name,value\nDB_PASSWORD,{}\nCOLOUR,teal\n", "swordfish"),
        ("| key | value |\n|---|---|\n| password | {} |\n| colour | teal |", "swordfish"),
        ("setting;content\npassword;{}\ncolour;teal", "Xk9mQ2vLp7"),
    ],
)
def test_a_table_of_names_and_values(table, secret):
    assert redact(table.format(secret)) == table.format("[REDACTED:password]")


def test_a_command_after_a_variable_stays():
    assert redact("PGPASSWORD=swordfish psql shop").endswith("] psql shop")


def test_a_urls_host_and_path_stay():
    url = "https://bo:{}@example.com/to/al@example.org"
    assert redact(url.format(PASSWORD)) == url.format("[REDACTED:password]")


def test_a_long_value_goes_whole():
    assert redact("token=" + BODY * 300 + " next") == "token=[REDACTED:token] next"


@pytest.mark.parametrize(("form", "datum"), PERSONAL)
def test_personal_data_goes_only_on_request(form, datum):
    text = form.format(datum)
    assert redact(text) == text
    kinds = ("email", "phone", "id_number", "card_number", "address")
    assert redact(text, personal=True) in [form.format(f"[REDACTED:{kind}]") for kind in kinds]


def test_ordinary_numbers_are_not_personal():
    assert redact(NUMBERS, personal=True) == NUMBERS


def test_nested_values_and_sensitive_keys():
    value = {"rows": [{"password": "swordfish", "n": 3, "note": (API_KEY,)}], "max_tokens": 9, "密码": 123456}
    hidden = "[REDACTED:password]"
    assert redact_value(value) == {
        "rows": [{"password": hidden, "n": 3, "note": ("[REDACTED:api_key]",)}],
        "max_tokens": 9,
        "密码": hidden,
    }
    assert value["rows"][0]["password"] == "swordfish"


def test_records_and_headers():
    @dataclass(frozen=True, slots=True)
    class Login:
        password: str
        raw: bytes

    assert redact_value(Login("swordfish", b"\xff " + API_KEY.encode())) == Login(
        "[REDACTED:password]", b"\xff [REDACTED:api_key]"
    )
    assert redact_value(AIMessage(API_KEY)) == AIMessage("[REDACTED:api_key]")
    assert redact_value({"Authorization": f"Basic {BODY}"}) == {"Authorization": "Basic [REDACTED:token]"}
    row = {"authorization": "granted", "phone_number": 4155552671}
    assert redact_value(row) == row
    assert redact_value(row, personal=True) == row | {"phone_number": "[REDACTED:phone]"}


def test_find_secrets_names_kinds_and_ignores_placeholders():
    assert find_secrets(LEAKY_TEXT) == ["api_key", "token", "password", "private_key"]
    assert find_secrets(redact(LEAKY_TEXT)) == []


PIECES = [
    *SECRETS,
    PRIVATE_KEY,
    "password",
    "token",
    "=",
    ": ",
    '"',
    "'",
    " ",
    "\n",
    "\r\n",
    "密码：",
    "://",
    "@",
]
PIECES += ["a:", "[REDACTED:token]", "13812345678", "x.com", "Bearer ", "\ud800", "İ", ",", "abc123"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map("".join)


@given(TEXTS, st.booleans())
def test_redaction_is_idempotent_and_keeps_lines(text, personal):
    clean = redact(text, personal=personal)
    assert redact(clean, personal=personal) == clean
    assert len(clean.splitlines()) == len(text.splitlines()) or clean.endswith("\n")
    assert clean.count("\n") == text.count("\n")
