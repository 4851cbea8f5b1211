from react_loop import Report

EVIDENCE = [{"claim": "8080", "step": 2, "quote": "port:\n8080"}]


def render(**fields):
    record = {"status": "backed", "answer": "The port is 8080.", "evidence": EVIDENCE, **fields}
    report = Report.model_validate(record)
    assert str(report) == report.render()
    return report.render()


def test_a_simple_answer_is_one_line():
    assert render() == 'The port is 8080.  [step 2: "port: 8080"]'
    assert render(status="direct", answer="Hello!", evidence=[]) == "Hello!"


def test_a_full_report_has_every_part():
    evidence = [*EVIDENCE, {**EVIDENCE[0], "claim": "port"}, {**EVIDENCE[0], "turn": 1, "via": [3]}]
    text = render(
        status="unbacked",
        evidence=evidence,
        gaps=["Exit code 1\nboom"],
        assumptions=["you mean staging"],
        settings=["at most 5 steps"],
        notices=["switched to text"],
    )
    assert text.splitlines() == [
        "Conclusion (unbacked): The port is 8080.",
        "Evidence:",
        '  - 8080, port <- step 2: "port: 8080"',
        '  - 8080 <- turn 1, step 2.3: "port: 8080"',
        "Gaps:",
        "  - Exit code 1",
        "    boom",
        "Assumptions:",
        "  - you mean staging",
        "Settings:",
        "  - at most 5 steps",
        "Notes:",
        "  - switched to text",
    ]


def test_an_answer_that_is_not_backed_always_says_so():
    assert render(status="unbacked", evidence=[]) == "Conclusion (unbacked): The port is 8080."
    assert "(stopped: no progress)" in render(status="stopped", stop_reason="no_progress")


def test_the_language_is_the_reports_and_else_the_answers():
    assert render(language="zh", gaps=["日志"]).startswith("结论（有证据）：")
    assert render(answer="端口是 8080。") == "端口是 8080。  [第 2 步：“port: 8080”]"
    assert "step 2" in render(answer="张伟", language="en")


def test_a_field_from_a_later_release_is_kept():
    assert Report.model_validate({"status": "direct", "answer": "x", "cost": 1}).model_dump()["cost"] == 1


def test_an_assumption_or_a_missing_item_is_shown_once():
    answer = "8080\nAssumption: staging\nMissing: the host\nMissing: not listed"
    text = render(answer=answer, assumptions=["staging"], gaps=["Missing: the host"])
    assert [text.count(part) for part in ("staging", "the host", "not listed")] == [1, 1, 1]


def claim(text, kind, **fields):
    return {"text": text, "kind": kind, "step": None, "quote": "", "formula": "", **fields}


def test_each_claim_shows_its_kind():
    seen = claim("8080", "observed", step=2, quote="port:\n8080")
    assert render(claims=[seen]) == 'The port is 8080.  [step 2: "port: 8080"] (observed)'
    claims = [seen, claim("30", "derived", formula="10 + 20 = 30"), claim("9", "unfound"), claim("x", "own")]
    assert render(status="unbacked", claims=claims).splitlines()[2:] == [
        '  - 8080 <- step 2: "port: 8080" (observed)',
        "  - 30 <- 10 + 20 = 30 (derived)",
        "  - 9 (unfound)",
        "  - x (own)",
    ]
    assert "9（无来源）" in render(status="unbacked", claims=claims, language="zh")


def test_the_basis_is_all_but_the_answer():
    assert Report(status="direct", answer="Hello!").basis() == ""
    stopped = Report(status="stopped", stop_reason="no_progress", answer="So far: 3", gaps=["no log"])
    assert stopped.basis().splitlines() == ["Conclusion: stopped: no progress", "Gaps:", "  - no log"]
