"""The proposed reads, for an operator to look over and confirm. A command is never shortened: it is what they judge."""

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from skill_store.tools.proposals import Proposal


def _count(proposals: Sequence[Proposal], *marks: str) -> int:
    return sum(each.calls for each in proposals if each.mark in marks)


def _line(proposal: Proposal) -> str:
    text = proposal.template or "(any call)"
    why = f"    # {proposal.why}" if proposal.why else ""
    return f"  {proposal.mark:9} {proposal.calls:5}  {json.dumps(text) if len(text.splitlines()) > 1 else text}{why}"


def proposal_lines(proposals: Sequence[Proposal]) -> Iterator[str]:
    if not proposals:
        yield "No stored case has a call. Add some with `skillway import FILE`."
        return
    yield f"  {'MARK':9} {'CALLS':5}  TEMPLATE"
    for (tool, group), own in groupby(proposals, lambda each: (each.tool, each.group)):
        yield f"{tool}: {group}" if group else tool
        yield from map(_line, own)
    yield (
        f"\nOf {sum(each.calls for each in proposals):,} calls, {_count(proposals, 'read'):,} plainly read, "
        f"{_count(proposals, 'write'):,} plainly write, {_count(proposals, 'confirmed'):,} are confirmed already, "
        f"and {_count(proposals, 'unsure'):,} are unsure."
    )
    if _count(proposals, "read", "write"):
        yield "Look the marks over, since a read runs with no approval. Then:  skillway tools confirm --proposed"
    if _count(proposals, "unsure"):
        yield "An unsure call needs approval, and a command among them is taken for a fix. If one only reads:"
        yield "  skillway tools confirm --read TOOL    or    --write TOOL --template TEMPLATE"


def confirmed_lines(proposals: Sequence[Proposal], named: Collection[str]) -> Iterator[str]:
    """`named` are the tools whose effect the operator gave as well."""
    reads = [each for each in proposals if each.mark == "read"]
    templates = sum(bool(each.template) for each in reads)
    if reads:
        yield (
            f"Confirmed as reads: {templates} templates and {len(reads) - templates} whole tools, "
            f"which cover {_count(reads, 'read'):,} calls."
        )
    else:
        yield "No new read is proposed."
    if unsure := _count([each for each in proposals if each.tool not in named], "unsure"):
        yield f"{unsure:,} other calls need approval. `skillway tools templates` lists them."
