"""Reading a verdict in prose, in English or Chinese: its cause's wording, its object and its remedy."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass

from skill_store.cases.model import Case
from skill_store.story.views import leaves, table
from skill_store.text.words import NAMING, STOP_WORDS, TOKEN
from skill_store.tools.calls import parsed

_BREAK = re.compile(
    r"(?i)[,;!?()\n。]|[.:](?:\s|$)|(?<=[^\x00-\x7f]):|:(?=[^\x00-\x7f])|\s[-–—>]+\s|\b(?:because(?: "
    r"of)?|due to|caused by|so|and then|then)\b"
    r"|因为|由于|导致|所以|然后"
)
_REMEDY = re.compile(
    r"(?i)^\W*(?:(?:we|i|just|have|had to|and|fixed by|fixed with)\s+)*(?:re(?:start|boot|deploy|new|vert|tr[iy]"
    r"|sen[dt]|set"
    r"|creat|stor|plac|mov|fund|issu|siz|sync|index|configur|buil)|roll(?:ed|ing)? ?back|rotat|rais|bump|increas|lower"
    r"|scal|flush|clear|delet|patch|upgrad|updat|add|enabl|correct|emailed|told|asked|escalat|contact|uncordon"
    r"|free[d ])"
    r"(?:e?d|ing|t)?(?<=[dtgk])\b|^\W*(?:restart|reboot|rollback|retry|redeploy|renew|revert)\b(?! (?:loop|fail|storm))"
    r"|^\W*(?:已经?)?(?:重启|回滚|扩容|重试|通知|续期|更换|清理|升级|重新|调大|联系|退款|补发)(?!失败)"
)
_NOTHING = re.compile(
    r"(?i)\b(?:fixed|done|resolved|solved|closed|sorted|ok(?:ay)?|works?|working|fine|good|all|now|thanks|n/?a|none"
    r"|duplicate$|wont ?fix|no action|(?:root )?cause|rca|turn(?:ed|s) out|looks like|seems|probably|again|issue"
    r"|problem)\b|已经?(?:解决|修复|处理|关闭|恢复)|处理完[毕成]|完成|好了|(?:根本)?原因[是为]?|根因[是为]?|又|再次|了$"
)
_SEARCHES = re.compile(r"(?i)query|pattern|filter|search|text|command|cmd|grep|level|type|kind")
_NAMES = re.compile(r"(?i)(?:.*_)?(?:name|id|service|host|app)")


@dataclass(frozen=True)
class Prose:
    wording: str | None
    object: str | None
    remedy: str | None


def _names(case: Case) -> tuple[set[str], set[str]]:
    """What the case's calls were about, and all else that it names."""
    asked: set[str] = {str(value) for _, value in leaves(case.inputs)}
    listed: set[str] = {token for text in (case.question, *case.turns()) for token in _ids(text)}
    for step in case.calls():
        for path, value in leaves(step.args):
            asked.update(_ids(str(value)), [] if _SEARCHES.search(str(path[-1])) else [str(value)])
        output = parsed(step.output)
        listed.update(str(value) for path, value in leaves(output) if path and _NAMES.fullmatch(str(path[-1])))
        with suppress(ValueError):
            rows = table(output) if isinstance(output, str) else []
            listed.update(cell for row in rows for heading, cell in row.items() if NAMING.search(heading))
    return _with_stems(asked), _with_stems(listed)


def _ids(text: str) -> list[str]:
    return [token for token in TOKEN.findall(text) if len(token) > 4 and any(map(str.isdigit, token))]


def _with_stems(names: set[str]) -> set[str]:
    """People say `cart` for `cart-7d9f6c-x2k4p`."""
    return names | {re.split(r"-(?=[a-z]*\d)(?=.*-)", name)[0] for name in names}


def read_prose(text: str, case: Case) -> Prose:
    text = unicodedata.normalize("NFKC", text).replace("’", "'")
    asked, listed = ({name.casefold(): name for name in sorted(names)} for names in _names(case))
    tokens = [token.casefold() for token in TOKEN.findall(text)]
    named = next((names[token] for names in (asked, listed) for token in tokens if token in names), None)
    remedies, causes = [], []
    for clause in filter(None, map(str.strip, _BREAK.split(text))):
        if _REMEDY.search(clause):
            remedies.append(clause)
            continue
        plain = TOKEN.sub(lambda token: " " if _is_name(token[0], named) else token[0], clause)
        said = re.findall(r"[\w'-]+", _NOTHING.sub(" ", plain).casefold())
        while said and said[-1] in STOP_WORDS:
            said.pop()
        while said and said[0] in STOP_WORDS:
            said.pop(0)
        causes += [" ".join(said)] * bool(said)
    return Prose(", ".join(causes)[:200] or None, named, ", ".join(remedies) or None)


def _is_name(token: str, named: str | None) -> bool:
    return token.casefold() == (named or "").casefold() or bool(_ids(token))
