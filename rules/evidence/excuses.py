"""Claims that no observation holds and that are nevertheless not inventions."""

from collections import Counter
from collections.abc import Collection, Mapping

from ..progress.actions import changes_something, command_of
from ..text import fold, has_han, leaves, regex
from .claims import Claim
from .counts import claimed_count
from .ledger import Hit, Ledger
from .outcomes import admits_failure, reports_action, says_absent
from .sources import Source


def is_excused(
    claim: Claim, body: str, ledger: Ledger, found: Mapping[Claim, Hit], backing: Collection[Source]
) -> bool:
    """`found` are the answer's other claims, and `backing` the steps that back some part of it."""
    is_translated = claim.kind == "name" and has_han(claim.text) and not ledger.holds_chinese
    if is_translated or ledger.user_said(claim) or ledger.is_today(claim):
        return True
    calls = (
        source for source in reversed(ledger.sources) if "sub" not in source.step and source.was_given(claim)
    )
    if any(_describes_call(claim, body, source, source in backing) for source in calls):
        return True
    if claim.kind == "code" and _is_edited_line(claim, ledger):
        return True
    return _counts_steps(claim, ledger) or _counts_its_list(claim, body, found)


def _describes_call(claim: Claim, body: str, source: Source, backs_something: bool) -> bool:
    """The answer may say what the model looked for, wrote or ran."""
    locates = claim.kind in ("path", "code")
    if (
        changes_something(source.step)
        and source.step["ok"]
        and not claim.quantity
        and reports_action(claim.sentence)
    ):
        return True
    if source.found_nothing:
        told = body if locates else claim.clause
        return says_absent(told) or admits_failure(told) or (locates and "instead" in told)
    if source.purpose == "write":
        told = claim.clause if claim.quantity else body if claim.kind == "code" else claim.sentence
        return claim.kind == "path" or reports_action(told)
    if source.computes:
        return backs_something
    is_command = command_of(source.step["action"]) is not None
    return source.is_subject(claim) and (backs_something or claim.kind == "path" or (locates and is_command))


def _is_edited_line(claim: Claim, ledger: Ledger) -> bool:
    """An observed line, as it reads after a successful edit of a part of it."""
    for source in ledger.sources:
        args = {key.partition("_")[0]: value for key, value in leaves(source.step["action"]["args"])}
        old, new = args.get("old"), args.get("new")
        is_changed = old and new and new in claim.text and source.step["ok"]
        if is_changed and ledger.find(Claim("code", claim.text.replace(str(new), str(old)))):
            return True
    return False


def _counts_steps(claim: Claim, ledger: Ledger) -> bool:
    """As in: I read 3 files, it failed three times."""
    if not claim.quantity or not regex(r"\b(?:i|after|tried|times|attempts|retries)\b|我|试").search(
        fold(claim.clause)
    ):
        return False
    if claimed_count(claim, "") is None and not (
        claim.after.startswith(" times") or claim.before.endswith("all ")
    ):
        return False
    tools = Counter(source.step["action"]["tool"] for source in ledger.current)
    retries = {len(source.step.get("retries", ())) for source in ledger.current}
    counts = {*tools.values(), tools.total(), *retries, *(count + 1 for count in retries)}
    return claim.quantity.number.value in counts - {0}


def _counts_its_list(claim: Claim, body: str, found: Mapping[Claim, Hit]) -> bool:
    """As in: 2 are overdue, A and B."""
    count = claimed_count(claim, "count" if regex(r" (?:are|were|of)\b").match(claim.after) else "")
    if not count:
        return False
    named = Counter(other.kind for other in found if other.start > claim.start and not other.quantity)
    bullets = regex(r"(?m)^ *(?:[-*•]|\d+[.)、])\s").findall(body, claim.start)
    return count in (len(bullets), *named.values())
