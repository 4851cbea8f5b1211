"""Fake secrets, put together at run time so that no scanner takes them for real."""

BODY = "Zq7Lm2Xv9Rt4Kp8Wn3Yb6Hd1Fs5Jc0Ga"
API_KEY = "sk-" + "proj-" + BODY + "uEoI"
GITHUB_TOKEN = "ghp" + "_" + BODY[::-1] + "aB3d"
PASSWORD = "Tr0ub4" + "dor-9xQ"
KEY_LINE = "MIIEvQIBADANBgkq" + BODY + "hkiG9w0BAQEFAA+/"
PRIVATE_KEY = "\n".join(
    [
        "-----BEGIN RSA " + "PRIVATE KEY-----",
        KEY_LINE,
        KEY_LINE[::-1],
        "Zm9v==",
        "-----END RSA " + "PRIVATE KEY-----",
    ]
)
SECRETS = (API_KEY, GITHUB_TOKEN, PASSWORD, KEY_LINE)
LEAKY_TEXT = (
    f"region is eu-west-9\nkey {API_KEY}\nremote {GITHUB_TOKEN}\n"
    f"postgres://app:{PASSWORD}@db.internal/shop\n{PRIVATE_KEY}\n"
)
