"""Reading what the engineer writes. Intake calls no tool."""

import re
from collections.abc import Iterable
from pathlib import Path

from agent.chat.ticket import Ticket
from agent.chat.wording import spellings
from agent.knowledge.source import FRAME
from agent.references import INTENTS, Intent, Term, intent_signals, products
from skill_store.story.views import says
from skill_store.text.words import is_greeting, words
from skill_store.tools.actions import Action

_LABELS = {
    "product": "product|产品",
    "feature": "feature|功能",
    "description": "description|问题描述|描述",
    "customer": "customer|client|客户",
    "intent": "intent|意图",
    "error_codes": "error code|错误码",
    "versions": "version|版本",
    "times": "time|时间",
    "cause": "(?:root )?cause|根因|原因",
    "object": "object|对象",
    "guidance": "guidance|说明",
}
_IS = r"\s*(?:[:：=]|\b(?:is actually|should be|is)\b|应该是|改为|改成|是)\s*"
_STATED = re.compile(
    rf"(?i)\s*(?:(?:actually|sorry|其实|不对)[,，]?\s*)?(?:the\s+)?({'|'.join(_LABELS.values())}){_IS}(.+?)[\s.。]*"
)
_CUSTOMER = re.compile(
    r"\b[Cc](?:ustomer|lient) ((?:[A-Z][\w&-]*)(?: "
    r"[A-Z][\w&-]+)*)|客户\s*[“\"]?([A-Za-z0-9]+|[\u3400-\u9fff]{2,8}?(?:公司|科技|集团|银行)|[\u3400-\u9fff]{2,8}?(?=反馈|报告|反映))"
)
_TIME = re.compile(
    r"(?i)\d{4}[-/]\d\d?[-/]\d\d?(?:[T ]\d\d?:\d\d(?::\d\d)?Z?)?|(?<![\w.:])\d\d?:\d\d(?::\d\d)?|\b(?:yesterday"
    r"|today|last night|this morning)\b|昨[天晚]|今[天早]|\d+月\d+日",
    re.ASCII,
)
_VERSION = re.compile(
    r"(?i)(?:\bv|(?:version|版本|sdk)\s*v?)(\d+\.\d+(?:\.\d+)?)|(?<![\w.])(\d+\.\d+\.\d+)(?![\w.]\d)", re.ASCII
)
_CODE = re.compile(
    r"""(?i:error[ _]?code|error|code|errno|错误码|报错)["'\s:：=#为是]*(-?\d{3,6})\b"""
    r"""|\b(E\d{3,6}|(?:E|ERR)_[A-Z0-9_]+)\b""",
    re.ASCII,
)
_ID = re.compile(r"(?<![\w./-])(?=[\w-]*\d)[A-Za-z][\w-]{3,}(?![\w.(]\w)|(?<![\w.:-])\d{6,}\b", re.ASCII)
_VALUE = r"""(?:"([^"]+)"|([A-Za-z0-9_](?:[A-Za-z0-9_.@:+-]*[A-Za-z0-9_])?))"""
_ENDING = re.compile(r"^[\w.]*(Error|Exception)\b")
_ORDINALS = (("first", "一"), ("second", "二"), ("third", "三"), ("fourth", "last", "四"))
_AROUND_A_CHOICE = re.compile(
    r"\b(?:the|one|option|number|it|this|please|just|to|i want|i need|let['’]?s)\b|ing\b|[\W第个项选吧]"
)
_WHAT_IS_WRONG = re.compile(
    r"(?i)\bwhat(?:['’]?s| is| are)(?= (?:wrong|going on|happening|causing|up with|the matter))"
)


def error_codes(text: str) -> list[str]:
    return list(dict.fromkeys("".join(groups) for groups in _CODE.findall(text)))


def statements(text: str) -> tuple[dict[str, str], str]:
    """What is stated outright, as in `product: Push` or `客户是…`; and the rest of the text."""
    stated, rest = {}, []
    for part in re.split(r"(?<=[;；\n])", text):
        if match := _STATED.fullmatch(part.rstrip(";；\n")):
            field = next(name for name, labels in _LABELS.items() if re.fullmatch(labels, match[1], re.IGNORECASE))
            # "The customer is unable to log in" describes a problem; it does not name the customer.
            prose = not re.search("[:：=]", part[: match.start(2)]) and (
                len(match[2].split()) > 3 or re.search("[，,]", match[2])
            )
            if not prose or field in ("cause", "description"):
                stated[field] = match[2]
                continue
        rest.append(part)
    return stated, "".join(rest).strip()


def intent_named(text: str) -> Intent | None:
    """A choice from the menu: `1`, `the first one`, `troubleshoot it`, `取证`."""
    said = _AROUND_A_CHOICE.sub("", text.lower())
    for number, (intent, ordinals) in enumerate(zip(INTENTS, _ORDINALS, strict=True), 1):
        names = {name for spelling in spellings(intent) for name in (spelling.replace(" ", ""), *spelling.split())}
        if any(said in (name, f"{number}{name}") for name in (*names, *ordinals)) or said == str(number):
            return intent
    return None


def _best(terms: Iterable[Term], text: str) -> Term | None:
    return max((term for term in terms if term.named_in(text)), key=lambda term: term.named_in(text), default=None)


class Intake:
    def __init__(self, references: Path) -> None:
        self.signals, self.products = intent_signals(references), products(references)

    def intent_of(self, text: str) -> Intent | None:
        """The intent with the most matching text. A symptom is mentioned whatever is wanted, so it counts little."""
        text = _WHAT_IS_WRONG.sub("why", text)
        scores = {
            intent: sum(len(signal.encode()) for signal in signals if says(text.casefold(), signal))
            / (8 if intent == "troubleshoot" else 1)
            for intent, signals in self.signals.items()
        }
        best = [intent for intent, score in scores.items() if score and score == max(scores.values())]
        return best[0] if len(best) == 1 else None

    def feature(self, ticket: Ticket) -> Term | None:
        return next(
            (
                feature
                for product, features in self.products.items()
                if product.name == ticket.product
                for feature in features
                if feature.name == ticket.feature
            ),
            None,
        )

    def correct(self, ticket: Ticket, stated: dict[str, str]) -> None:
        for field, value in stated.items():
            if field == "intent":
                ticket.intent = intent_named(value) or self.intent_of(value)
            elif field in ("error_codes", "versions", "times"):
                setattr(ticket, field, [value])
            elif field in ("product", "feature"):
                known = (
                    self.products
                    if field == "product"
                    else [feature for features in self.products.values() for feature in features]
                )
                setattr(ticket, field, term.name if (term := _best(known, value)) else value)
                if field == "product" and "feature" not in ticket.confirmed and not self.feature(ticket):
                    ticket.feature = None
            elif field in ("description", "customer"):
                setattr(ticket, field, value)
            else:
                continue
            ticket.confirmed = list(dict.fromkeys([*ticket.confirmed, field]))

    def read(self, ticket: Ticket, text: str) -> None:
        """Fill in what is not yet known."""
        lines = text.splitlines()
        framed = [n for n, line in enumerate(lines) if FRAME.search(line) or line.startswith("Traceback")]
        if framed:
            start = framed[0] - bool(framed[0] > 1 and _ENDING.match(lines[framed[0] - 1]))
            end = next(
                (
                    n
                    for n in range(framed[-1] + 1, len(lines))
                    if not lines[n].startswith((" ", "\t")) and not _ENDING.match(lines[n])
                ),
                len(lines),
            )
            ticket.stack_trace = "\n".join(lines[start:end])
            lines = lines[:start] + lines[end:] or lines[-1:]
        prose = "\n".join(lines).strip()
        if not ticket.description and prose and not is_greeting(prose):
            ticket.description = prose
        codes, versions = error_codes(text), ["".join(groups) for groups in _VERSION.findall(prose)]
        ids = [
            word for word in _ID.findall(_TIME.sub(" ", prose)) if word not in codes and not _VERSION.fullmatch(word)
        ]
        for field, values in (
            ("error_codes", codes),
            ("versions", versions),
            ("times", _TIME.findall(prose)),
            ("ids", ids),
        ):
            if field not in ticket.confirmed:
                setattr(ticket, field, list(dict.fromkeys([*getattr(ticket, field), *values])))
        if not ticket.customer and (customer := _CUSTOMER.search(prose)):
            ticket.customer = customer[1] or customer[2]
        ticket.intent = ticket.intent or self.intent_of(prose)
        ticket.product = ticket.product or ((term := _best(self.products, prose)) and term.name) or None
        owners = {
            feature: product.name
            for product, features in self.products.items()
            if ticket.product in (None, product.name)
            for feature in features
        }
        if not ticket.feature and (feature := _best(owners, ticket.topic() + prose)):
            ticket.product, ticket.feature = owners[feature], feature.name


def given_inputs(text: str, actions: Iterable[Action]) -> dict[str, str]:
    """Values for the actions' inputs: `user_id=u-1`, `user u-1`, `用户u-1`, or whatever fits an input's own pattern."""
    found: dict[str, str] = {}
    for action in actions:
        for name, spec in action.inputs.items():
            spelled = re.escape(name).replace("_", "[ _-]?")
            noun = name.removesuffix("_id").replace("_", " ")
            nouns = [
                re.escape(noun),
                *[word for word in words(str(spec.get("description", ""))) if not word.isascii()][:1],
            ]
            patterns = [
                rf"(?<![A-Za-z_]){spelled}{_IS}{_VALUE}",
                rf"(?<![A-Za-z_])(?:{'|'.join(nouns)})\s*(?:id)?(?:{_IS}|[\s#]*)(?=[A-Za-z0-9_-]*\d)(?<![A-Za-z])"
                + _VALUE,
            ]
            if match := next(filter(None, (re.search(pattern, text, re.IGNORECASE) for pattern in patterns)), None):
                found.setdefault(name, match[1] or match[2])
    return found
