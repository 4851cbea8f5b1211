"""A server with tokens, writes that need approval, sub-agents and memory. Its settings come from .env."""

import time

import httpx
import pytest

from support.endpoint import calls
from support.served import TOKENS, TOKENS_ENV, calls_then, client_of, langgraph_dev

pytestmark = pytest.mark.server
ASK = {"messages": "How many bolts are in stock?"}
APPROVE = {"resume": {"decisions": [{"type": "approve"}]}}


@pytest.fixture(scope="module")
def url(tmp_path_factory, shared_endpoint, workspace):
    folder = tmp_path_factory.mktemp("dev")
    env = {**shared_endpoint.env(), **TOKENS_ENV, "REACT_WORKSPACE": workspace, "REACT_SERVER_WRITES": "ask"}
    env |= {"REACT_SERVER_MEMORY": "true", "REACT_SERVER_DELEGATE": "true"}
    (folder / "server").mkdir()
    (folder / "server/.env").write_text("".join(f"{name}={value}\n" for name, value in env.items()))
    with langgraph_dev(folder, {}) as url:
        yield url


@pytest.fixture
def ann(url):
    return client_of(url, "ann")


@pytest.fixture
def bob(url):
    return client_of(url, "bob")


@pytest.fixture
def thread(ann):
    return ann.threads.create()["thread_id"]


def status_of(request, *args, **kwargs):
    with pytest.raises(httpx.HTTPStatusError) as raised:
        request(*args, **kwargs)
    return raised.value.response.status_code


def needs_sandbox():
    from react_loop.tools.shell.sandbox import sandbox_problem

    if problem := sandbox_problem():
        pytest.skip(problem)


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"x-auth-scheme": "langsmith"}])
def test_a_caller_without_a_token_is_refused(url, headers):
    assert status_of(client_of(url, **headers).threads.search) == 401


def test_one_user_cannot_reach_the_threads_of_another(ann, bob, thread, endpoint):
    endpoint.script = ["Noted."]
    run = ann.runs.create(thread, "agent", input={"messages": "My plan is PRIVATE."})["run_id"]
    ann.runs.join(thread, run)
    assert thread in [item["thread_id"] for item in ann.threads.search(limit=100)]
    assert thread not in str(bob.threads.search(limit=100)) + str(
        bob.threads.search(metadata={"owner": "ann"})
    )
    for request in (bob.threads.get, bob.threads.get_state, bob.threads.copy, bob.threads.delete):
        assert status_of(request, thread) in (404, 409)
    assert status_of(bob.threads.update, thread, metadata={"owner": "bob"}) == 404
    assert status_of(bob.threads.update_state, thread, {"messages": "Hi"}) == 404
    assert status_of(bob.threads.create, thread_id=thread, if_exists="do_nothing") == 409
    assert status_of(bob.runs.create, thread, "agent", input=ASK) == 404
    assert status_of(bob.runs.get, thread, run) == 404
    history = bob.http.client.post(f"/threads/{thread}/history", json={})
    assert "PRIVATE" not in history.text
    assert len(ann.threads.get_state(thread)["values"]["messages"]) == 2


@pytest.mark.parametrize("way", ["config", "context", "checkpoint"])
def test_naming_another_users_thread_in_a_run_reads_nothing(ann, bob, thread, endpoint, way):
    endpoint.script = ["Noted."]
    ann.runs.wait(thread, "agent", input={"messages": "My plan is PRIVATE."})
    named = {"thread_id": thread}
    options = {way: {"configurable": named} if way == "config" else named}
    own = bob.threads.create()["thread_id"]
    body = {"assistant_id": "agent", "input": ASK, **options}
    assert "PRIVATE" not in bob.http.client.post(f"/threads/{own}/runs/wait", json=body).text
    assert len(ann.threads.get_state(thread)["values"]["messages"]) == 2


def test_a_thread_cannot_be_planted_on_another_user(ann, bob):
    planted = bob.threads.create(metadata={"owner": "ann"})["thread_id"]
    assert bob.threads.update(planted, metadata={"owner": "ann"})["metadata"]["owner"] == "bob"
    assert status_of(ann.threads.get, planted) == 404


def test_a_run_may_create_its_own_thread(ann, bob, endpoint):
    endpoint.script, new = ["Hello."], "3f2b8c1e-5d4a-4b6f-9a7e-0c1d2e3f4a5b"
    assert ann.runs.wait(None, "agent", input=ASK)["report"]["answer"] == "Hello."
    ann.runs.wait(new, "agent", input=ASK, if_not_exists="create")
    assert ann.threads.get(new) and status_of(bob.threads.get, new) == 404


def test_assistants_are_read_only_and_crons_are_refused(ann):
    assistant = ann.assistants.search()[0]["assistant_id"]
    assert status_of(ann.assistants.update, assistant, context={"max_steps": 1}) == 403
    assert status_of(ann.assistants.create, "agent") == 403
    assert status_of(ann.crons.create, "agent", schedule="0 0 1 1 *", input=ASK) == 403


def test_each_user_has_a_store_of_their_own(ann, bob):
    ann.store.put_item(["notes"], "k", {"text": "PRIVATE"})
    item = ann.store.get_item(["notes"], "k")
    assert item["value"] == {"text": "PRIVATE"}
    assert bob.store.get_item(["notes"], "k") is None and bob.store.get_item(item["namespace"], "k") is None
    assert bob.store.search_items([])["items"] == []
    assert item["namespace"] not in bob.store.list_namespaces()["namespaces"]


def test_memory_reaches_the_same_user_only(ann, bob, endpoint):
    endpoint.script = calls_then("read_file", {"path": "stock.txt"}, "There are 4417 bolts in stock.")
    ann.runs.wait(None, "agent", input=ASK)

    def is_reminded(client, **options):
        endpoint.script = ["I will look."]
        client.runs.wait(None, "agent", input=ASK, **options)
        return "4417" in str(endpoint.requests[-1])

    assert is_reminded(ann)
    assert not is_reminded(bob, context={"user_id": "ann"})
    assert not is_reminded(bob, config={"configurable": {"langgraph_auth_user": {"identity": "ann"}}})

    [item] = ann.store.search_items(["react_loop", "memory"])["items"]
    assert bob.store.search_items(["react_loop", "memory"])["items"] == []
    assert bob.store.search_items(item["namespace"])["items"] == []
    ann.store.delete_item(item["namespace"], item["key"])
    assert not is_reminded(ann)


def test_a_token_in_a_file_never_reaches_a_user(bob, endpoint, workspace):
    (workspace / "pasted.txt").write_text(f"use {TOKENS['ann']} today")
    endpoint.script = calls_then("read_file", {"path": "pasted.txt"}, "It is hidden.")
    out = bob.runs.wait(None, "agent", input={"messages": "Read pasted.txt"})
    assert "today" in out["steps"][0]["observation"] and TOKENS["ann"] not in str(out)


def test_a_write_waits_for_approval_and_survives_an_invalid_decision(ann, thread, endpoint, workspace):
    endpoint.script = calls_then(
        "write_file", {"path": "order.txt", "content": "bolts"}, "I wrote order.txt."
    )
    paused = ann.runs.wait(thread, "agent", input={"messages": "Write the order."})
    assert paused["__interrupt__"][0]["value"]["action_requests"][0]["name"] == "write_file"
    assert ann.threads.get(thread)["status"] == "interrupted"
    again = ann.runs.wait(thread, "agent", command={"resume": "yes"})
    assert "decisions" in again["__interrupt__"][0]["value"]["error"]
    assert not (workspace / "order.txt").exists()
    assert ann.runs.wait(thread, "agent", command=APPROVE)["steps"][0]["ok"]
    assert (workspace / "order.txt").read_text() == "bolts"


def test_jumping_past_approval_lifts_no_deny_rule(ann, thread, endpoint, tmp_path):
    endpoint.script = ["Hello."]
    ann.runs.wait(thread, "agent", input={"messages": "Hi"})
    write = {"id": "c1", "tool": "write_file", "args": {"path": str(tmp_path / "x"), "content": "x"}}
    update = {"react_turn": {"id": "x", "number": 2, "calls": [write]}}
    out = ann.runs.wait(thread, "agent", command={"goto": "act", "update": update})
    assert out["steps"][0]["failure"] == "permission" and not (tmp_path / "x").exists()


def test_a_command_cut_off_by_a_cancel_is_not_run_again(ann, thread, endpoint, workspace):
    needs_sandbox()
    endpoint.script = calls_then("shell", {"command": "echo once >> cut.log; sleep 600"}, "It was cut off.")
    ann.runs.wait(thread, "agent", input={"messages": "Log it."})
    run, log = ann.runs.create(thread, "agent", command=APPROVE)["run_id"], workspace / "cut.log"
    while not log.exists():
        assert ann.runs.get(thread, run)["status"] in ("pending", "running")
        time.sleep(0.05)
    ann.runs.cancel(thread, run, wait=True)
    assert ann.threads.get_state(thread)["next"] == ["act"]
    out = ann.runs.wait(thread, "agent", input=None)
    assert out["steps"][0]["failure"] == "unknown_outcome" and log.read_text() == "once\n"
    assert all("messages" in state["values"] for state in ann.threads.get_history(thread, limit=5))


def test_a_fork_does_its_side_effect_anew(ann, thread, endpoint, workspace):
    endpoint.script = calls_then("write_file", {"path": "fork.txt", "content": "x"}, "I wrote fork.txt.")
    ann.runs.wait(thread, "agent", input={"messages": "Write it."})
    ann.runs.wait(thread, "agent", command=APPROVE)
    (workspace / "fork.txt").unlink()
    [before] = [state for state in ann.threads.get_history(thread, limit=50) if state["next"] == ["act"]]
    ann.runs.wait(thread, "agent", input=None, checkpoint=before["checkpoint"])
    assert (workspace / "fork.txt").exists()


def test_sub_agents_run_on_the_server(ann, thread, endpoint):
    def script(body):
        if any(message["role"] == "tool" for message in body["messages"]):
            return "There are 4417 bolts."
        if "delegate" in str(body["tools"]):
            return calls(("delegate", {"tasks": ["Count the bolts.", "Count them again."]}))
        return calls(("read_file", {"path": "stock.txt"}))

    endpoint.script = script
    out = ann.runs.wait(thread, "agent", input={"messages": "Count twice."})
    assert [step["kind"] for step in out["steps"]] == ["part", "part"]
    assert out["report"]["status"] == "backed"
