"""Aegra instances that share PostgreSQL and Redis."""

import json
import time
from collections import Counter
from contextlib import contextmanager

import httpx
import pytest

from cluster import HERE, cluster
from support.endpoint import calls
from support.served import ROOT, TOKENS_ENV, calls_then, client_of

pytestmark = pytest.mark.cluster
SHORT_LEASE = {
    "LEASE_DURATION_SECONDS": "9",
    "HEARTBEAT_INTERVAL_SECONDS": "2",
    "REAPER_INTERVAL_SECONDS": "1",
}


@contextmanager
def two_instances(folder, endpoint, workspace, **env):
    """deploy/aegra.json, with the payment graphs beside the served one."""
    config = json.loads((HERE / "aegra.json").read_text())
    payments = ROOT / "tests/support/payments_graph.py"
    config["graphs"] = {name: f"{HERE}/{path}" for name, path in config["graphs"].items()}
    config["graphs"] |= {name: f"{payments}:{name}" for name in ("asked", "unasked")}
    (folder / "aegra.json").write_text(json.dumps(config))
    env |= {
        **endpoint.env(),
        **TOKENS_ENV,
        "REACT_WORKSPACE": str(workspace),
        "REACT_HOME": str(folder / "home"),
    }
    with cluster(folder / "aegra.json", {**env, "REACT_SERVER_MEMORY": "true"}) as instances:
        yield instances


@pytest.fixture(scope="module")
def instances(tmp_path_factory, shared_endpoint, workspace):
    with two_instances(tmp_path_factory.mktemp("aegra"), shared_endpoint, workspace) as started:
        yield started


def pays_when_it_has_no_result(body):
    """Like a real model, it pays again if it is shown the task again."""
    last = body["messages"][-1]
    if last["role"] == "user":
        return calls(("pay", {"invoice": last["content"]}))
    return "Paid." if "Paid" in last["content"] else "I could not confirm the payment."


def payments(workspace):
    path = workspace / "payments"
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def eventually(condition):
    give_up = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < give_up
        time.sleep(0.2)
    return result


def final_state(client, thread, run):
    eventually(lambda: client.runs.get(thread, run)["status"] not in ("pending", "running"))
    assert client.runs.get(thread, run)["status"] == "success"
    return client.threads.get_state(thread)["values"]


def test_two_instances_share_a_hundred_runs(instances, endpoint, workspace):
    endpoint.script = pays_when_it_has_no_result
    first, second = (client_of(instance.url, "ann") for instance in instances)
    invoices, runs = [f"invoice-{number}" for number in range(100)], []
    for invoice in invoices:
        thread = first.threads.create()["thread_id"]
        runs.append((thread, first.runs.create(thread, "unasked", input={"messages": invoice})["run_id"]))
    for invoice, (thread, run) in zip(invoices, runs, strict=True):
        assert [step["observation"] for step in final_state(second, thread, run)["steps"]] == [
            f"Paid {invoice}."
        ]
    assert sorted(invoice for invoice, _ in payments(workspace)) == sorted(invoices)
    shares = Counter(int(pid) for _, pid in payments(workspace))
    print(shares)
    assert set(shares) == {instance.process.pid for instance in instances}


def test_the_served_graph_streams_and_keeps_users_apart(instances, endpoint):
    endpoint.script = calls_then("read_file", {"path": "stock.txt"}, "There are 4417 bolts in stock.")
    ann, bob = client_of(instances[0].url, "ann"), client_of(instances[1].url, "bob")
    thread, ask = ann.threads.create()["thread_id"], {"messages": "How many bolts are in stock?"}
    parts = ann.runs.stream(thread, "agent", input=ask, stream_mode="messages-tuple")
    assert len([part for part in parts if part.event == "messages"]) > 4
    assert ann.threads.get_state(thread)["values"]["report"]["status"] == "backed"
    assert ann.threads.get_history(thread)[0]["values"]["steps"]
    with pytest.raises(httpx.HTTPStatusError, match=r"(?i)404|not found"):
        bob.threads.get_state(thread)
    with pytest.raises(httpx.HTTPStatusError, match=r"401|token"):
        client_of(instances[0].url).threads.search()

    endpoint.script = ["I will look."]
    for client, reminded in ((bob, False), (ann, True)):
        client.runs.wait(None, "agent", input=ask, context={"user_id": "ann"})
        assert ("4417" in str(endpoint.requests[-1])) is reminded
    assert bob.store.search_items(["react_loop", "memory"])["items"] == []


@pytest.mark.parametrize("start", ["input", "approval", "checkpoint"])
def test_the_survivor_finishes_a_run_without_repeating_its_side_effect(tmp_path, endpoint, start):
    endpoint.script, workspace = ["Hello.", pays_when_it_has_no_result], tmp_path / "workspace"
    workspace.mkdir()
    graph, request = "asked" if start == "approval" else "unasked", {"input": {"messages": "slow-invoice"}}
    with two_instances(tmp_path, endpoint, workspace, **SHORT_LEASE) as instances:
        client = client_of(instances[0].url, "ann")
        thread = client.threads.create()["thread_id"]
        client.runs.wait(thread, graph, input={"messages": "Hi"})
        if start == "approval":
            client.runs.wait(thread, graph, **request)
            request = {"command": {"resume": {"decisions": [{"type": "approve"}]}}}
        elif start == "checkpoint":  # the survivor then starts from the input again
            request["checkpoint"] = client.threads.get_state(thread)["checkpoint"]
        run = client.runs.create(thread, graph, **request)["run_id"]
        [[_, pid]] = eventually(lambda: payments(workspace))
        survivor, victim = sorted(instances, key=lambda instance: instance.process.pid == int(pid))
        victim.process.kill()
        victim.process.wait()
        state = final_state(client_of(survivor.url, "ann"), thread, run)
    assert len(payments(workspace)) == 1
    assert [(step["turn"], step["failure"]) for step in state["steps"]] == [(2, "unknown_outcome")]
    assert [message["type"] for message in state["messages"][2:]] == ["human", "ai", "tool", "ai"]
    assert "outcome is unknown" in " ".join(state["report"]["gaps"])
