"""A query sees a placeholder in place of each secret, so that no comparison can spell one out."""

import re
from functools import lru_cache

from ...rules.secrets.names import label_kind
from ...rules.secrets.redaction import labelled_spans
from ...rules.secrets.thread import Secrets
from .engine import Engine, literal
from .table import Leaf, Table

_MOST_LEARNT = 50_000  # of a column's values; the others are learnt when a query comes to them
_MOST_SOUGHT = 300
# In a large table, only cells that look like this go through Python.
_LABEL = (
    r"://\S*@|/hook|webhook|hooks\.|sig(nature)?=|bearer |private key|密[码碼钥鑰]|[秘私]钥|口令|令牌|授权码"
    r"|(pass|pwd|secret|token|key|auth|credential|cookie)[\w-]*(\W{0,4}[:=>]| is | was )"
)
_MAY_BE_SECRET = (
    "(regexp_matches({cell}, {wanted}, 'i') OR (strlen({cell}) >= 18 "
    "AND regexp_matches({cell}, '[\\w-]{{18}}') "
    "AND regexp_matches({cell}, '[0-9][A-Za-z]|[a-z][A-Z]|A[KS]IA') "
    "AND NOT regexp_full_match({cell}, '[0-9a-fA-F-]+')))"
)


class Veil:
    """Hides the secrets of one thread during one query."""

    def __init__(self, engine: Engine, secrets: Secrets) -> None:
        self._engine, self.secrets = engine, secrets
        self.hidden_in: set[str] = set()  # the columns in which something was hidden
        self._hide = lru_cache(maxsize=100_000)(self._hidden)

    def learn(self, table: Table) -> None:
        """So that the values of a password column are hidden in every other place too."""
        self.secrets.places(table.opening)
        for leaf in table.leaves():
            kind = label_kind(leaf.name)
            if kind and self.is_secret(table, leaf):
                select = f"SELECT DISTINCT c FROM (FROM {table.cells(leaf).distinct} LIMIT {_MOST_LEARNT})"
                for value in self._engine.values(select):
                    if labelled_spans(value, leaf.name, False):
                        self.secrets.add(value, kind)

    def is_secret(self, table: Table, leaf: Leaf) -> bool:
        """Whether the name of the column makes secrets of its values. Counts of tokens are none."""
        if leaf.type.id != "varchar" and label_kind(leaf.name) != "password":
            return False
        for cell in table.cells(leaf).first[:50]:
            value = int(cell) if re.fullmatch(r"[0-9]{1,15}", cell) else cell
            if labelled_spans(value, leaf.name, self.secrets.personal):
                return True
        return False

    def hide_all(self, leaf: Leaf, text: str) -> str:
        return f"{self._engine.function('hide', self._hide)}({literal(leaf.name)}, {text})"

    def hide_any(self, table: Table, leaf: Leaf, text: str) -> str:
        """SQL for the text of a cell, with a placeholder for any secret inside it."""
        cells, known = table.cells(leaf), self.secrets.values()
        if cells.is_whole or self.secrets.personal or len(known) > _MOST_SOUGHT:
            return self.hide_all(leaf, text)
        wanted = literal("|".join([_LABEL, *sorted({re.escape(value[:4]) for value in known})]))
        if table.format != "parquet" and not cells.may_have(_MAY_BE_SECRET.format(cell="c", wanted=wanted)):
            return text
        test = _MAY_BE_SECRET.format(cell=text, wanted=wanted)
        return f"CASE WHEN {test} THEN {self.hide_all(leaf, text)} ELSE {text} END"

    def prepare_reveal(self) -> None:
        """A function cannot be added to the engine once the query's transaction has begun."""
        self._reveal = self._engine.function("reveal", self._revealed)

    def reveal(self, leaf: Leaf) -> str:
        """SQL for a value of the result with its secrets back in it, for a file that the user gets."""
        value = leaf.expression
        if leaf.type.id != "varchar":
            return value
        restored = f"{self._reveal}({literal(leaf.name)}, {value})::{leaf.type}"
        return f"CASE WHEN contains(upper({value}), '[REDA') THEN {restored} ELSE {value} END"

    def _hidden(self, name: str, cell: str) -> str:
        self.secrets.note_literals(cell)
        (shown,) = self.secrets.redact_value({name: cell}).values()
        if shown != cell:
            self.hidden_in.add(name)
        return str(shown)

    def _revealed(self, name: str, cell: str) -> str:
        restored = str(self.secrets.restore(cell))
        if restored == cell and self.hidden_in and not re.search(r"\[REDACTED:[a-z_]+\]", cell):
            raise ValueError(f"the query changes a hidden value in {name}, which can only be copied whole")
        return restored
