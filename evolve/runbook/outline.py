"""A Markdown runbook as topics, each with its paragraphs and code blocks, and the part that each plays.

A heading such as "Diagnosis" or a label such as "**Fix:**" opens no topic: it gives its blocks a role.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

Role = Literal["about", "symptom", "look", "fix", "after"]
_ROLES: dict[Role, str] = {
    "symptom": r"symptoms?|signs?|errors?(?: messages?)?|messages?|log(?: lines?| messages?)|problem|issue|alerts?"
    r"|what you(?:'ll| will)? see|you(?:'ll| will)? see|detection|status|state|症状|现象|问题|报错|错误(?:信息)?",
    "look": r"diagnos\w+|triage|investigat\w+|checks?|debug\w*|commands?|confirm\w*|排查|诊断|检查|定位",
    "fix": r"fix(?:es)?|solutions?|resol\w+|remed\w+|mitigat\w+|workarounds?|actions?|recover\w*|what to do"
    r"|解决|处理|修复|恢复",
    "after": r"afterwards?|verif\w+|validat\w+|prevent\w+|escalat\w+|follow[- ]up|post[- ]\w+|references?|see also"
    r"|related(?: \w+)?|links|contents|table of contents|contacts?|验证|预防|参考|目录",
    "about": r"meaning|impact|causes?|reasons?|why|what happened|description|summary|overview|definition|background"
    r"|interpretation|explanation|notes?|output|example|severity|原因|影响|说明|概述",
}
_FILLER = r"(?:(?:how to|steps to|quick|common|possible|likely|root|immediate|recommended|suggested|the|常见|可能)\s*)*"
_TAIL = r"(?:\s*(?:steps?|commands?|actions?|it|checklist|procedure|方案|方法|步骤|办法))?"
_NUMBERING = re.compile(
    r"(?i)^[^\w\"“`'「]*(?:(?:step|scenario|case|issue|problem|问题)\s*\d*\s*[:：.]|\d+(?:\.\d+)*[.)、])?\s*"
)
_LABEL = re.compile(r"(?s)\W*?(?:\*\*|__)(.{2,40}?)[:：]?(?:\*\*|__)[:：]?(.*)|([^\n:：`\"]{2,30})[:：](.*)")
_FRONT = re.compile(r"(?s)\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)")


@dataclass(frozen=True)
class Block:
    text: str
    """A paragraph as it is written, on one line; or the lines of a code block."""
    role: Role
    language: str | None = None
    """None for a paragraph. For a code block that names none, it is empty."""
    item: int | None = None
    """The first line of the outermost list item that it lies in."""


@dataclass(eq=False)
class Topic:
    title: str
    level: int
    parent: Topic | None = None
    blocks: list[Block] = field(default_factory=list)


def role_of(label: str) -> Role | None:
    bare = re.sub(r"\(.*\)$", "", plain_title(label)).strip(" :：?*_")
    return next((role for role, form in _ROLES.items() if re.fullmatch(f"(?i){_FILLER}(?:{form}){_TAIL}", bare)), None)


def plain_title(heading: str) -> str:
    """Without emphasis, links, anchors, numbering and leading emoji."""
    text = re.sub(r"\*\*|\s*\{#[\w-]+\}", "", re.sub(r"\[([^\[\]]*)\]\([^()]*\)", r"\1", heading))
    return " ".join(_NUMBERING.sub("", text, count=1).split())


def front_matter(text: str) -> tuple[str, str]:
    """The YAML at its top, if any, and the rest."""
    front = _FRONT.match(text)
    return (front[1], text[front.end() :]) if front else ("", text)


class _Reader:
    def __init__(self, title: str) -> None:
        self.topics = [Topic(title, 0)]
        self.topic = self.topics[0]
        self.role: Role = "about"
        self.role_level = 0
        """That of the heading which gave the role, if one did."""

    def read(self, node: SyntaxTreeNode, item: int | None = None) -> None:
        if node.type == "heading":
            self.heading(node.children[0].content, int(node.tag[1]))
        elif node.type == "paragraph":
            self.paragraph(node.children[0].content, item)
        elif node.type in ("fence", "code_block"):
            language = "".join(node.info.lower().split()[:1]) if node.type == "fence" else ""
            self.topic.blocks.append(Block(node.content, self.role, language, item))
        elif node.type == "table":
            self.table([[cell.children[0].content for cell in row.children] for row in node.walk() if row.type == "tr"])
        else:
            for child in node.children:
                self.read(child, child.map[0] if item is None and child.type == "list_item" and child.map else item)

    def heading(self, text: str, level: int) -> None:
        while self.topic.parent and self.topic.level >= level:
            self.topic = self.topic.parent
        if role := role_of(text):
            self.role, self.role_level = role, level
        elif not (self.role in ("fix", "after") and 0 < self.role_level < level):  # those are steps of the fix
            self.topic = Topic(plain_title(text), level, self.topic)
            self.topics.append(self.topic)
            self.role, self.role_level = "about", 0

    def paragraph(self, text: str, item: int | None) -> None:
        """One paragraph may hold several labelled lines."""
        pieces: list[tuple[Role, str]] = []
        for line in text.split("\n"):
            if (label := _LABEL.fullmatch(line)) and (role := role_of(label[1] or label[3])):
                pieces.append((role, label[2] or label[4] or ""))
            elif pieces:
                pieces[-1] = pieces[-1][0], f"{pieces[-1][1]} {line}"
            else:
                pieces.append((self.role, line))
        self.topic.blocks += [Block(" ".join(own.split()), role, None, item) for role, own in pieces if own.strip()]
        self.role = pieces[-1][0]

    def table(self, rows: list[list[str]]) -> None:
        """Each row of a table of symptoms is a topic."""
        roles = [role_of(re.split(r"[/(]", heading)[0]) or "about" for heading in rows[0]]
        for row in rows[1:] if "symptom" in roles else ():
            blocks = [Block(cell, role) for cell, role in zip(row, roles, strict=True) if cell]
            self.topics.append(Topic(plain_title(row[roles.index("symptom")]), 7, self.topic, blocks))


def outline(text: str, untitled: str) -> list[Topic]:
    """In the file's order. The first holds whatever comes before any heading."""
    reader = _Reader(untitled)
    reader.read(SyntaxTreeNode(MarkdownIt().enable("table").disable("inline").parse(text)))
    return reader.topics
