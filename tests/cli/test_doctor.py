import json

import pytest

from react_loop.cli.main import main
from react_loop.models.endpoint import retries
from support.endpoint import Endpoint, calls, error, raw

KEY = "open" + "sesame12345"


def healthy(body):
    return calls(("add", {"a": 1234, "b": 5678})) if body.get("tools") else "ready"


@pytest.fixture
def doctor(monkeypatch, capsys):
    monkeypatch.setattr(retries, "FIRST_WAIT_S", 0.001)
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)

    def examine(endpoint=None, flags=("--json",), **env):
        for name, value in ((endpoint.env() if endpoint else {}) | env).items():
            monkeypatch.setenv(name, value)
        code = main(["doctor", *flags])
        out = capsys.readouterr().out
        assert KEY not in out
        return code, {check["name"]: check for check in json.loads(out)["checks"]} if flags else out

    return examine


def test_a_healthy_endpoint_passes_every_check_in_order(doctor):
    with Endpoint(healthy, key=KEY) as endpoint:
        code, checks = doctor(endpoint)
        _, text = doctor(endpoint, flags=())
    assert code == 0
    assert list(checks) == ["settings", "connection", "key", "model", "reply", "tools", "sandbox"]
    assert {check["status"] for name, check in checks.items() if name != "sandbox"} == {"ok"}
    assert "api_key = (set, not shown), from environment (REACT_API_KEY)" in text


def test_with_nothing_set_it_names_the_local_model(doctor):
    code, checks = doctor()
    assert (code, checks["connection"]["status"]) == (0, "skip")
    assert "local model" in checks["settings"]["detail"]


def test_a_bad_setting_exits_with_2(doctor):
    code, checks = doctor(REACT_TEMPERATURE="warm")
    assert code == 2
    assert "REACT_TEMPERATURE" in checks["settings"]["detail"]


def test_with_no_model_it_lists_the_names(doctor):
    with Endpoint(models=["small", "large"]) as endpoint:
        code, checks = doctor(endpoint, REACT_MODEL="")
    assert code == 2
    assert "small, large" in checks["settings"]["cure"]


def test_a_wrong_key_is_named_and_not_echoed(doctor):
    with Endpoint(key="another") as endpoint:
        code, checks = doctor(endpoint, REACT_API_KEY=KEY)
    assert (code, checks["key"]["status"], checks["model"]["status"]) == (3, "fail", "skip")
    assert "401" in checks["key"]["detail"]
    assert "REACT_API_KEY" in checks["key"]["cure"]


@pytest.mark.parametrize("models", [["test-model"], None])
@pytest.mark.parametrize("path", ["", "/v1/v1", "/v1/chat/completions"])
def test_a_slip_in_the_path_gets_the_right_url(doctor, path, models):
    with Endpoint(models=models) as endpoint:
        code, checks = doctor(endpoint, REACT_BASE_URL=endpoint.origin + path)
    assert (code, checks["connection"]["cure"]) == (3, f"Set REACT_BASE_URL to {endpoint.url}")


def test_a_proxy_in_the_way_is_named_without_its_password(doctor):
    with Endpoint() as proxy:
        pass
    with Endpoint(healthy) as endpoint:
        code, checks = doctor(endpoint, HTTP_PROXY=proxy.origin.replace("//", f"//me:{KEY}@"))
    assert code == 3
    assert "HTTP_PROXY" in checks["connection"]["cure"]
    assert "NO_PROXY" in checks["connection"]["cure"]


def test_a_misspelt_model_gets_the_nearest_name(doctor):
    with Endpoint([error(404, "The model does not exist")]) as endpoint:
        code, checks = doctor(endpoint, REACT_MODEL="test-modle")
    assert code == 3
    assert "Did you mean test-model?" in checks["model"]["cure"]


@pytest.mark.parametrize("body", [{"choices": []}, {"id": "x"}, "<html>Welcome</html>"])
def test_a_reply_without_choices_fails(doctor, body):
    with Endpoint([raw(body)]) as endpoint:
        code, checks = doctor(endpoint)
    assert code == 3
    assert "without choices" in checks["reply"]["detail"]


@pytest.mark.parametrize(("protocol", "exit_code"), [("auto", 0), ("native", 3)])
def test_refused_tools_fail_only_when_native_calls_are_required(doctor, protocol, exit_code):
    with Endpoint(
        lambda body: error(400, "m does not support tools") if "tools" in body else "ready"
    ) as endpoint:
        code, checks = doctor(endpoint, REACT_PROTOCOL=protocol)
    assert code == exit_code
    assert "text" in checks["tools"]["cure"]
