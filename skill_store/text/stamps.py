"""What differs each time one incident is logged: its times, and the ids of its requests."""

import re

_STAMP = re.compile(
    r"(?=[\dA-Fa-f])(?<![\w.])(?:\d{4}[-/]\d\d[-/]\d\d(?:[T ][\d:.,]{5,}(?:Z|[+-][\d:]+)?)?"
    r"|\d\d?[/ ][A-Z][a-z]{2}[/ ]\d{4}(?:[: ][\d:]{8})?|\d\d:\d\d:\d\d[\d.]*|1[5-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?(?!\d)"
    r"|(?=[A-Fa-f-]*\d)(?=[\d-]*[A-Fa-f])[\dA-Fa-f]{8}[\dA-Fa-f-]*\b)"
    r"|\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec) +\d\d?\b"
    r"|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun), "
)
_OF_THE_REQUEST = re.compile(
    r"""(?i)((?:req(?:uest)?|trace|span|correlation|call|rid|nonce|etag)(?:[_.-]?id)?|took|elapsed)(?:_ms)?"""
    r"""\\?"?[:=] ?\\?"?([\w.-]+)"""
)


def without_stamps(text: str, asked: str) -> str:
    """An id that was `asked` about stays: it is the subject, and another one makes another incident."""
    text = _OF_THE_REQUEST.sub(lambda found: found[0] if len(found[2]) > 3 and found[2] in asked else found[1], text)
    return _STAMP.sub(lambda found: found[0] if found[0] in asked else "", text)
