"""What the synthetic team types. A model wrote it all, before the features; `held-out` was not used for tuning."""

QUESTIONS = {
    "service": [
        "{} is throwing errors",
        "is {} down? customers are complaining",
        "alerts firing for {}",
        "{} 服务报错了",
    ],
    "order": [
        "order {} has not shipped",
        "why is order {} stuck?",
        "customer asks about order {}",
        "订单 {} 一直没发货",
    ],
    "vague": ["an order has not shipped", "why is this order stuck?"],
}
EMPTY = {"tuning": ["fixed", "Done.", "resolved", "已解决"], "held-out": ["sorted", "ok now", "Closed", "处理完毕"]}
WORDINGS = {
    "tuning": {
        "oom": ["OOM again", "out of memory", "OOMKilled", "内存溢出"],
        "bad_image": ["bad image tag", "image not found", "镜像拉取失败"],
        "certificate": ["cert expired", "expired TLS certificate", "证书过期"],
        "pool": ["db pool exhausted", "connection pool full", "连接池耗尽"],
        "declined": ["card declined", "payment was declined", "支付被拒"],
        "address": ["invalid address", "bad shipping address", "地址无效"],
        "stock": ["out of stock", "item on backorder", "缺货"],
        "webhook": ["carrier webhook timeout", "webhook timed out", "回调超时"],
        "one_off": ["flaky node", "typo in a feature flag", "DNS hiccup", "fraud review", "人为误操作", "clock skew"],
    },
    "held-out": {
        "oom": ["hit its memory limit", "oom-killed", "memory leak", "ran out of RAM", "内存不足"],
        "bad_image": ["wrong tag in the deploy", "couldn't pull the image", "missing image", "镜像不存在"],
        "certificate": ["TLS cert lapsed", "x509 expiry", "stale certificate", "证书到期"],
        "pool": ["no free DB connections", "pool starvation", "too many connections", "数据库连接用完"],
        "declined": ["bank refused the charge", "charge failed", "declined card", "扣款失败"],
        "address": ["postcode didn't validate", "undeliverable address", "address typo", "收货地址有误"],
        "stock": ["sold out", "no inventory", "backordered", "库存不足"],
        "webhook": [
            "courier callback never came",
            "carrier hook timing out",
            "shipping webhook lost",
            "物流回调无响应",
        ],
        "one_off": ["noisy neighbour", "manual hold", "cron overlap", "vendor outage", "配置写错", "duplicate order"],
    },
}
FORMS = {
    "tuning": {
        "en": ["{remedy} {subject}, {cause}", "{subject}: {cause}. {remedy}", "{cause} on {subject}", "{cause}"],
        "zh": ["{subject} {cause}，{remedy}", "{cause}，{remedy}"],
    },
    "held-out": {
        "en": [
            "Root cause: {cause} ({subject}); {remedy}",
            "{remedy} {subject} because {cause}",
            "{subject} - {cause} - {remedy}",
            "looks like {cause}, {remedy}",
        ],
        "zh": ["原因是{subject}{cause}，{remedy}", "{remedy}。{cause}导致"],
    },
}
REMEDIES = {
    "en": {
        "oom": ["restarted", "raised the limit for"],
        "bad_image": ["rolled back", "redeployed"],
        "certificate": ["renewed", "rotated"],
        "pool": ["restarted", "scaled up"],
        "any": ["emailed the customer", "retried", "escalated"],
    },
    "zh": {"oom": ["已重启", "已扩容"], "bad_image": ["已回滚"], "any": ["已通知客户", "已重试"]},
}
