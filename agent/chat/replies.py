"""The short replies that the conversation must understand, in English and Chinese."""

import re

_YES = (
    r"y|yes|yep|yeah|yup|ok|okay|sure|correct|confirm(?:ed)?|right|that['’]?s (?:it|right)|go ahead"
    r"|是的?|对的?|好的?|可以|确认|没错|同意"
)
_AGREES = (
    r"exactly|indeed|agreed|spot on|(?:(?:that|it|this) )?(?:is|was|looks|sounds|seems) (?:it|right|correct|good)"
    r"|it is|that['’]?s (?:correct|the (?:one|cause|problem))|(?:that|it) (?:fixed|solved|did) it|that worked"
    r"|就是这个(?:问题|原因)?|解决了"
)


def _only(phrases: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?i)(?:{phrases})(?:[\s,.!，。！]+(?:{phrases}|thanks|thank you|please)|[\s,，]*谢谢)*[\s.!。！]*"
    )


YES = _only(_YES)
"""Enough to approve a call."""
AGREES = _only(f"{_YES}|{_AGREES}")
"""Enough to confirm an answer."""
NO = re.compile(
    r"(?is)(?:(?:n|no|nope|nah|wrong|skip|no thanks|not (?:that|it|really|quite)|i don['’]?t think so"
    r"|(?:no,? )?(?:it|that)(?:['’]?s| is) (?:wrong|not(?: it| that| right)?)|(?:no,? )?(?:it|that) isn['’]?t(?: it)?)"
    r"(?=\s*(?:$|[,.!;:]))|不是|不对|不要|不用|不行|否|跳过|不(?=\s*$|[，。！]))[\s,.!;:，。！]*(?P<rest>.*)"
)
FIX_IT = _only(rf"(?:(?:{_YES})[\s,，]*)?(?:(?:please )?(?:fix|repair) (?:it|that|them)|请?修复?(?:吧|一下)?)")
"""Confirms an answer that has a fix, and at the next question approves the fix."""
DOES_NOT_KNOW = re.compile(
    r"(?i)(?:sorry,? )?(?:(?:i )?(?:don['’]?t|do not) know|(?:i['’]?m )?(?:not sure|unsure)|no (?:idea|clue)|dunno|idk"
    r"|我?不(?:知道|清楚|确定))[\s.!?。！？]*"
)
STOP = re.compile(
    r"(?is)(?:(?:please )?(?:stop|halt|wait|cancel)(?: (?:it|now|please))?(?=\s*(?:$|[,.!;:]))|(?:停止|暂停|停下"
    r"|停一下|停|别查了)(?=\s*$|[，。！,]))[\s,.!;:，。！]*(?P<rest>.*)"
)
GO_ON = re.compile(
    r"(?i)(?:(?:ok|please),? )?(?:continue|go on|carry on|keep going|resume|继续)(?: please)?[\s.!。！]*"
)
