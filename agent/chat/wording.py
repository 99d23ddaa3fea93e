"""Everything that the conversation says, in English and Chinese."""

_WORDS = {
    "product": ("Product", "产品"),
    "feature": ("Feature", "功能"),
    "description": ("Description", "问题描述"),
    "customer": ("Customer", "客户"),
    "intent": ("Intent", "意图"),
    "ids": ("Ids", "标识"),
    "times": ("Times", "时间"),
    "error_codes": ("Error codes", "错误码"),
    "versions": ("Versions", "版本"),
    "stack_trace": ("Stack trace", "堆栈"),
    "troubleshoot": ("troubleshoot", "排障"),
    "consult": ("consult", "咨询"),
    "collect evidence": ("collect evidence", "取证"),
    "assign responsibility": ("assign responsibility", "定责"),
    "status": ("Status", "状态"),
    "unknown": ("not known", "未知"),
    "confirmed": ("confirmed", "已确认"),
    "action": ("Action", "动作"),
    "required": ("required", "必填"),
    "optional": ("optional", "可选"),
    "missing": ("missing", "缺少"),
    "understanding": ("Understanding", "当前理解"),
    "nothing yet": ("Nothing is established yet.", "尚无结论。"),
    "to test": ("Not yet tested: {}.", "待验证：{}。"),
    "so far": ("Found: {}.", "已发现：{}。"),
    "excluded": ("Ruled out: {}.", "已排除：{}。"),
    "ask description": ("What is the ticket about?", "请描述一下这个工单的问题。"),
    "ask intent": (
        "What do you need: 1 troubleshoot, 2 consult, 3 collect evidence, or 4 assign responsibility?",
        "你需要哪一项：1 排障，2 咨询，3 取证，还是 4 定责？",
    ),
    "ask more": (
        "The sources do not cover this{}. Can you tell me more, or put it another way?",
        "现有资料不足以回答{}。能否补充信息，或换个说法？",
    ),
    "lacking": (": nothing speaks of {}", "：没有提到“{}”"),
    "sources": ("Sources: {}", "来源：{}"),
    "ask confirm": ("Is that the answer? (yes/no)", "这是答案吗？（是/否）"),
    "hypotheses": ("Hypotheses to test:", "待验证的假设："),
    "no hypothesis": (
        "The sources suggest nothing, so I go by the evidence. Anything more that you know would help.",
        "资料中没有线索，将依据证据排查。如有更多信息请补充。",
    ),
    "like case": ("{} (as in case {})", "{}（参见工单 {}）"),
    "ask inputs": ("To run {} I need: {}.", "执行 {} 还需要：{}。"),
    "ask subject": ("Which {} is it about?{}", "是哪个 {}？{}"),
    "seen so far": (" Those seen so far: {}.", "已见过的有：{}。"),
    "no subject": (
        "I go on without the {}. Name it whenever you can.",
        "暂不知道是哪个 {}，先继续；知道后请随时告诉我。",
    ),
    "handed over": ("No skill can answer: {}.", "没有技能能给出结论：{}。"),
    "no sign of": ("No sign of {}.", "未见以下原因的迹象：{}。"),
    "left open": ("Left open: {}", "未能确认：{}"),
    "fix": ("{} says this. Nothing of it was run.\n\n{}\n", "{} 的说明如下，均未执行。\n\n{}\n"),
    "fix unsure": (
        "No cause is established, so this may not apply.",
        "原因尚未确定，以下内容不一定适用。",
    ),
    "no fix": (
        "No indexed document says how to fix {}. Add a runbook with `skillway knowledge add FILE`.",
        "已索引的文档中没有 {} 的处理方法。可用 `skillway knowledge add FILE` 添加手册。",
    ),
    "no cause yet": (
        "No cause is established yet, so I cannot say how to fix it.",
        "原因尚未确定，还无法给出处理方法。",
    ),
    "left unconfirmed": (
        "Then it stays unconfirmed. Say `yes` or `no` once you know.",
        "那先不确认。确定后请回答“是”或“否”。",
    ),
    "not covered": ("The sources do not cover this.", "现有资料不足以回答。"),
    "ran": ("Ran {}.", "已执行 {}。"),
    "found": ("Found: {}", "发现：{}"),
    "nothing wrong": ("nothing abnormal in {}", "{} 未见异常"),
    "ruled out": ("Ruled out: {}", "排除：{}"),
    "failed": ("It failed: {}", "执行失败：{}"),
    "in source": ("{}:{} in {} {}: {}", "{}:{}（{}）{}：{}"),
    "not in source": ("the indexed source does not raise it", "已索引的源码中没有出现"),
    "next": ("Next: {}.", "下一步：{}。"),
    "next lead": ("look up {}", "查阅 {}"),
    "next decide": ("weigh the evidence", "综合判断"),
    "conclusion": ("Conclusion: {}", "结论：{}"),
    "also": ("Also: {}", "另有：{}"),
    "record": ("{}: confidence {:.2f} ({} agree, {} disagree)", "{}：置信度 {:.2f}（{} 例一致，{} 例不一致）"),
    "remedy": ("Usual remedy: {}", "常用处理：{}"),
    "run out": (
        "I have run out of directions ({}). Give me a new one, or the cause as `cause: ...`.",
        "已没有可继续的方向（{}）。请给出新方向，或用“原因：…”给出结论。",
    ),
    "reorientations": ("{} re-orientations", "已重新定位 {} 次"),
    "evidence actions": ("{} evidence actions", "已取证 {} 次"),
    "no action": ("no action is left that fits", "没有其他合适的动作"),
    "stopped": ("Stopped. Say `continue`, or give a new direction.", "已停止。请说“继续”，或给出新方向。"),
    "not that": ("Understood: that is not it.", "明白，不是这个。"),
    "offer tool": (
        "No catalogued action fits. The connected tool {} may help, as it speaks of {}{}. "
        "Allow it for this case? (yes/no)",
        "目录中没有合适的动作。已连接的工具 {} 可能有用，因为它涉及“{}”{}。是否允许在本工单中使用？（是/否）",
    ),
    "says it reads": ("; its server says that it only reads", "；其服务声明它是只读的"),
    "offer skill": (
        "No catalogued action fits. The installed skill {} may help, as it speaks of {}. "
        "Follow it for this case? (yes/no)",
        "目录中没有合适的动作。已安装的技能 {} 可能有用，因为它涉及“{}”。是否在本工单中参考？（是/否）",
    ),
    "gap": (
        "No connected tool or installed skill fits either, so I have recorded a capability gap.",
        "已连接的工具和已安装的技能中也没有合适的，已记录为能力缺口。",
    ),
    "ask approval": (
        "{} is not declared read-only, so it needs approval ({}). Make this call? (yes/no)",
        "{} 未声明为只读，需要审批（{}）。是否执行？（是/否）",
    ),
    "can fix": (
        "I can fix it with {}. Once you confirm the cause, I will offer that.",
        "可以用 {} 修复。确认原因后再决定是否执行。",
    ),
    "ask fix": ("That needs approval ({}). Make the fix? (yes/no)", "修复需要审批（{}）。是否执行？（是/否）"),
    "refused": ("The call was not made.", "未执行该调用。"),
    "limit": ("I must hand this to a person: {}.", "需要转交人工：{}。"),
    "summary": ("Closed. {} -> {}\nEvidence: {}", "工单已结束。{} -> {}\n证据：{}"),
    "ask entry": (
        "{} helped. Here is a catalog entry for it. Edit {}, or say `guidance: ...`.\n\n{}\n"
        "Append it to the action catalog? (yes/no)",
        "{} 起了作用，以下是它的目录条目草稿。可编辑 {}，或说“说明：…”。\n\n{}\n是否追加到动作目录？（是/否）",
    ),
    "appended": ("Added to the action catalog.", "已追加到动作目录。"),
    "not appended": ("The action catalog is unchanged.", "动作目录未改动。"),
    "is closed": ("This conversation is closed.", "本次对话已结束。"),
    "noted": ("Noted.", "已更新。"),
}


def phrase(language: str, key: str, *values: object) -> str:
    return _WORDS[key][language == "zh"].format(*values)


def spellings(key: str) -> tuple[str, str]:
    return _WORDS[key]
