"""Speed of redaction, beside detect-secrets in the same run if it is installed, and what it does to code.

python benchmarks/redaction.py
"""

import sysconfig
import tempfile
import time
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

from react_loop.rules.framing import frame, reads_like_instructions
from react_loop.rules.secrets.redaction import redact
from react_loop.rules.secrets.thread import Secrets

PEER_CHARS = 300_000
# Each repeats the start of a pattern without ever finishing it, or finishes it as often as it can.
HOSTILE = [
    "a", "sk-", "-eyJ", "a.", "password=", "token:", 'secret="', "key ", "://a:", "mysql ", "bearer ",
    "-----BEGIN " + "PRIVATE KEY-----", "密码", "密码：", "1", "1 ", "@a.", "路1号", "<", "ignore ",
    "\n", "a,password\n",
]  # fmt: skip


def seconds(function, *args, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(*args)
        times.append(time.process_time() - start)
    return min(times)


def speed(function, text, repeats=3):
    return len(text.encode()) / seconds(function, text, repeats=repeats) / 1e6


def standard_library():
    root = Path(sysconfig.get_path("stdlib"))
    skipped = {"test", "tests", "idle_test", "site-packages"}
    files = [path for path in sorted(root.rglob("*.py")) if skipped.isdisjoint(path.relative_to(root).parts)]
    return "".join(path.read_text(errors="replace") for path in files)


def peer_speed(text):
    try:
        from detect_secrets import SecretsCollection
        from detect_secrets.settings import default_settings
    except ImportError:
        return None
    with tempfile.TemporaryDirectory() as folder, default_settings() as settings:
        # That filter would send what is found to its vendor.
        settings.disable_filters("detect_secrets.filters.common.is_ignored_due_to_verification_policies")
        (path := Path(folder, "sample.py")).write_text(text)
        return speed(lambda _: SecretsCollection().scan_file(str(path)), text, repeats=1)


def every_guard(text):
    frame(redact(text, personal=True), 1, suspicious=reads_like_instructions(text))


def main():
    code = standard_library()
    log = "".join(
        f"2024-01-15 10:30:{n % 60:02} INFO GET /orders/{n} id={uuid5(NAMESPACE_URL, str(n))} 200 9ms\n"
        for n in range(50_000)
    )
    chinese = "第三季度销售额为 1,204,500 元，比上一季度增长百分之十二，主要来自华东地区的新客户。\n" * 40_000
    for name, text in {
        "Python's standard library": code,
        "a request log": log,
        "Chinese prose": chinese,
    }.items():
        personal = speed(lambda text: redact(text, personal=True), text)
        print(f"{name}: {speed(redact, text):.0f} MB/s, {personal:.0f} MB/s with personal data")

    secrets = Secrets()
    for n in range(20):
        secrets.add(uuid5(NAMESPACE_URL, f"secret {n}").hex)
    print(f"the standard library, with 20 known values: {speed(secrets.redact, code):.0f} MB/s")

    sample = code[:PEER_CHARS]
    if peer := peer_speed(sample):
        print(f"detect-secrets: {peer:.2f} MB/s; on the same text we are {speed(redact, sample) / peer:.0f}x")
    pieces = [code[start : start + 2000] for start in range(0, len(code), 20_000)]
    for function in (redact, reads_like_instructions):
        each = seconds(lambda function: list(map(function, pieces)), function) / len(pieces)
        print(f"{function.__name__} on 2 KB: {each * 1e6:.0f} microseconds")

    lines = list(zip(code.split("\n"), redact(code).split("\n"), strict=True))
    print(f"lines of the standard library changed: {sum(old != new for old, new in lines)} of {len(lines):,}")

    rows = []
    for unit in HOSTILE:
        small, large = (seconds(every_guard, unit * (size // len(unit))) for size in (50_000, 400_000))
        rows.append((large / small, 0.4 / large, unit))
    growth, slowest = max(rows), min(rows, key=lambda row: row[1])
    print(f"hostile input, 8x the size: at worst {growth[0]:.1f}x the time ({growth[2]!r})")
    print(f"hostile input, slowest: {slowest[1]:.1f} million characters a second ({slowest[2]!r})")


if __name__ == "__main__":
    main()
