"""Telling from its text that SQL writes or locks, in any dialect.

It errs toward a write, which only costs an approval. It cannot see inside a function that a team defined.
"""

import re
from functools import lru_cache

# Dialects differ on where a string or comment ends, so the text must pass as standard SQL and as MySQL.
_NOT_CODE = (
    re.compile(r"""(?s)\b[eE]'(?:[^'\\]|\\.)*'|'[^']*'|"[^"]*"(?!\s*\()|--[^\n]*|/\*.*?\*/|(\$\w*\$).*?\1"""),
    re.compile(r"""(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|(?:--\s|#)[^\n]*|/\*(?!M?!).*?\*/"""),
)
_READ = re.compile(
    r"""(?ix)[\s(]* (?: (?:select|with|values|table|from|show|explain|describe|desc|summarize)\b
    | pragma\s+\w+_(?:x?info|list|check)\b | \\(?:[dlz]|conninfo) | $)"""
)
_WRITE = re.compile(
    r"""(?ix)(?<![\w.]) (?:
      (?:insert|truncate)\b(?!\s*\() | (?:update|delete|merge|into|drop|alter|grant|revoke|exec|execute|call)\b
    | (?<!show\s)create\b | for\s+(?:key\s+)?share\b | lock\s+in\b | (?:upd|x|hold|tab)lockx?\b | next\s+value\b
    ) | \.nextval\b | \b(?:
      nextval | setval | set_config | get_lock | release_(?:all_)?locks? | load_extension | writefile | query_to_xml\w*
    | dblink\w* | openquery | openrowset | lo_(?!get)\w+
    | pg_(?:try_)?advisory\w+ | pg_\w*(?:reset|resume|pause)(?:_\w+)?
    | pg_(?:terminate|cancel|reload|rotate|switch|promote|create|drop|notify|backup|start|stop|file_|logical_)\w*
    )"?\s*\("""
)
_STATEMENT = re.compile(
    r"""(?isx)(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*+ (?:
      select\b | with\s.*\bas\s*(?:\w+\s+){0,2}\( | explain\s*(?:\(|(?:analyze|select|with|insert|update|delete)\b)
    | (?:insert|replace|merge|upsert)\s+(?:\w+\s+){0,2}into\s | update\s.*\bset\s.*= | delete\s+(?:\w+\s+)?from\s
    | (?:create|alter|drop|lock|rename|refresh|optimize|flush|truncate|reindex)\s+(?:\w+\s+){0,3}
      (?:tables?|index|view|schema|database|role|user|function|procedure|trigger|sequence|extension|system)\b
    | (?:grant|revoke)\s.*\b(?:to|from)\s | copy\s+\S+\s+(?:to|from)\s | call\s+[\w.]+\s*\( | do\s+\$ | pragma\s
    | set\s+(?:\w+\s+)?[\w.@]+\s*(?:=|to\s) | kill\s+(?:\w+\s+)?\d | exec(?:ute)?\s+\w+[_.]
    | (?:begin|start|show|use)\b.*; | (?:truncate|vacuum|checkpoint)(?:\s+\S+){0,2}\s*$ )"""
)


def is_sql(text: str) -> bool:
    """Whether it opens as a statement does, and not as a question in words might."""
    return bool(_STATEMENT.match(text))


def functions_in(text: str) -> list[str]:
    """Each name that stands before a bracket, with its schema. Some are keywords."""
    code = " ".join(not_code.sub(" ", text) for not_code in _NOT_CODE)
    return re.findall(r"""([\w.$"`]+)\s*\(""", code)


@lru_cache(65536)
def sql_writes(text: str) -> bool:
    standard, mysql = (not_code.sub(" ", text) for not_code in _NOT_CODE)
    if _WRITE.search(standard) or _WRITE.search(mysql):
        return True
    return not all(_READ.match(statement) for statement in standard.split(";") + mysql.split(";")[1:])
