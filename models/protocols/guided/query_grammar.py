"""The GBNF grammar of a query, inside a JSON string, that names only tables and columns that exist."""

import json
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

NAME_MARK = '"'
_RULES = r"""
clauses ::= (" WHERE " condition)? grouped? (" ORDER BY " formula (" DESC" | " ASC")?)? limit?
item ::= "*" | formula
joined ::= " LEFT"? " JOIN " table (" USING (" column ")" | " ON " field " = " field)
grouped ::= " GROUP BY " formula (", " formula){0,2} (" HAVING " condition)?
limit ::= " LIMIT " [1-9] [0-9]? (" OFFSET " [1-9])?
condition ::= test ((" AND " | " OR ") test){0,5}
test ::= formula (comparison compared | " NOT"? predicate | " IS " "NOT "? "NULL") | "(" condition ")"
comparison ::= " "? ("=" | "<>" | "!=" | ">" | ">=" | "<" | "<=") " "?
predicate ::= " " "I"? "LIKE " text | " BETWEEN " compared " AND " compared | " IN (" (query | listed) ")"
listed ::= compared (", " compared){0,8}
compared ::= formula | text
formula ::= part operation{0,5}
operation ::= " " [-+*/] " " part
part ::= field | amount | "COUNT(*)" | call | "(" (formula | query) ")" | case | cast
call ::= function "(" "DISTINCT "? formula (", " listed)? ")" | calendar "(" field ")" | total
total ::= ("SUM(" | "AVG(") (amount " * ")? (field | call | "(" formula ")" | case | cast) operation{0,5} ")"
function ::= "COUNT" | "MIN" | "MAX" | "MEDIAN" | "ROUND" | "ABS" | "REPLACE"
calendar ::= "year" | "quarter" | "month" | "day" | "dayname" | "YEAR" | "MONTH"
case ::= "CASE WHEN " condition " THEN " compared (" ELSE " compared)? " END"
cast ::= "CAST(" formula " AS " ("DOUBLE" | "INTEGER" | "DATE") ")"
amount ::= "-"? [0-9]{1,12} ("." [0-9]{1,6})?
text ::= "'" ([^'"\\\x00-\x1f] | "''"){0,60} "'"
"""


def query_rules(tables: Mapping[str, Sequence[str]]) -> str:
    """`tables` has each file's columns. A column may lack its quotes, which are added later."""
    columns = [name for names in tables.values() for name in names]
    stems = [f"{stem}." for path in tables if (stem := PurePosixPath(path).stem).isidentifier()]
    joins = "joined{0,2} " * (len(set(map(tuple, tables.values()))) > 1)  # it would join parts of one table
    return (
        f'\nquery ::= "SELECT " "DISTINCT "? item (", " item){{0,5}} " FROM " table {joins}clauses'
        f"{_RULES}table ::= {_spellings([quoted(path) for path in tables])}\n"
        f"column ::= {_spellings([*columns, *(quoted(name, NAME_MARK) for name in columns)])}\n"
        f"field ::= {f'({_spellings(stems)})? ' * bool(stems)}column\n"
    )


def quoted(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, mark * 2) + mark


def _spellings(texts: Sequence[str]) -> str:
    """Escaped once for the JSON string that holds the query, and once for the grammar."""
    in_json = [json.dumps(text, ensure_ascii=False)[1:-1] for text in dict.fromkeys(texts)]
    return " | ".join(json.dumps(text, ensure_ascii=False) for text in in_json)
