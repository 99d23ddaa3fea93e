"""The well-known programs, options, SQL functions and names that only read. What is not listed is doubted."""

import re
from typing import NamedTuple

from skill_store.tools.commands import WORD_SLOT

ALWAYS = re.compile(
    r"z?cat|tac|head|tail|z?[ef]?grep|wc|cut|tr|nl|column|diff|jq|echo|ls|stat|readlink|which|pwd|md5sum|sha\d+sum"
    r"|df|du|free|uptime|nproc|ps|pgrep|top|lsof|netstat|(?:vm|io|mp)stat|lsblk|lscpu|uname|id|whoami|who|getent"
    r"|dig|nslookup|host|ping|traceroute|pg_isready"
)
"""Programs that no argument makes write, or run another."""


class Options(NamedTuple):
    """A program's harmless options, as `getopt` takes them, and the form of a harmless operand."""

    short: str
    long: str
    operand: str = r"(?s).*"


OPTIONS = {
    "curl": Options(
        "sSfikLIv46m:o:w:H:X:u:A:",
        "silent show-error fail include insecure location head verbose compressed max-time= connect-timeout= output= "
        "write-out= header= request= user= user-agent=",
        r"(?:https?://)?[\w.-]+(?::\d+)?(?:[/?]\S*)?",
    ),
    "psql": Options(
        "AtxqXwc:U:d:h:p:F:",
        "no-align tuples-only expanded quiet no-psqlrc no-password csv command= username= dbname= host= port=",
    ),
    "mysql": Options("BNstEe:u:D:h:P:", "batch skip-column-names silent table execute= user= database= host= port="),
    "journalctl": Options(
        "kxerqabu:n:p:t:o:g:S:U:",
        "no-pager utc reverse quiet dmesg disk-usage unit= lines= priority= identifier= output= grep= since= until=",
    ),
    "sort": Options("nrhufVk:t:", "numeric-sort reverse human-numeric-sort unique key="),
    "uniq": Options("cdui", "count", operand=""),  # a second operand is written to
    "date": Options("uRId:", "utc date=", operand=r"\+.*"),  # any other sets the clock
    "hostname": Options("fsiI", "fqdn", operand=""),
    "dmesg": Options("TkHxl:", "ctime level=", operand=""),
    "ss": Options("tulnpasxeoi46H", "tcp udp listening numeric processes all summary"),
}
SQL_OPTIONS = {"psql": ("-c", "--command"), "mysql": ("-e", "--execute")}
CURL_VALUES = {
    **dict.fromkeys(["-o", "--output"], r"/dev/null|-"),
    **dict.fromkeys(["-X", "--request"], r"GET|HEAD"),
    **dict.fromkeys(["-w", "--write-out"], r"(?s)(?!@|.*%output).*"),
    **dict.fromkeys(["-H", "--header"], r"(?is)(?!@|.*method).*"),
}
"""The harmless values of those options that have others."""

_REST = r"(?: .*)?"
_CLUSTER = r"(?:(?:-n|--namespace|--context)[ =]\S+ )*"
_REDIS = (
    r"ping|info|dbsize|role|time|lastsave|get|mget|exists|type|p?ttl|strlen|keys|[hsz]?scan|llen|lrange|lindex|hget"
    r"|hgetall|hlen|hkeys|[sz]card|smembers|zrange|zscore|xlen|xinfo|xpending|(?:config|slowlog) get|slowlog len"
    r"|client list|cluster (?:info|nodes|slots)|memory (?:usage|stats|doctor)|latency (?:latest|doctor|history)"
)
FORMS = {
    r"kubectl|oc": rf"{_CLUSTER}(?:(?:get|describe|top)(?! {WORD_SLOT}(?: |$))|logs|events|explain|version"
    rf"|api-resources|rollout (?:status|history)|auth can-i|config current-context){_REST}",
    r"docker|podman|nerdctl|docker-compose": r"(?:(?:container|compose|service) )?"
    rf"(?:ps|ls|logs|inspect|stats|top|images){_REST}|info|version|system df",
    r"systemctl": rf"(?:--(?:no-pager|user) )*(?:status|show|cat|is-(?:active|enabled|failed)|list-[a-z-]+){_REST}",
    r"service": r"\S+ status",
    r"supervisorctl": rf"(?:status|tail){_REST}",
    r"helm": rf"{_CLUSTER}(?:list|ls|status|history|get){_REST}",
    r"git": rf"(?!.*--(?:ou|ext))(?:-C \S+ |--no-pager )*(?:log|show|diff|status|blame|rev-parse){_REST}",
    r"(?:redis|valkey)-cli": rf"(?:-[hpnu] \S+ |--(?:raw|tls) )*(?:(?i:{_REDIS})(?: [^-]\S*)*|--(?:big|mem|hot)keys)",
    r"rabbitmqctl": rf"(?:status|cluster_status|list_\w+){_REST}",
    r"aws": r"(?:--(?:profile|region) \S+ )*(?:s3 ls|[a-z0-9-]+ (?:describe|list)-[a-z0-9-]+)" + _REST,
    r"ip": r"(?:-(?:s|br|4|6) )*(?:a|addr|address|r|route|link|neigh)(?: (?:show|list)(?: \S+)*)?",
    r"nc": r"(?:-w \d+ )?-v?zv?(?: -w \d+)? [^-]\S* \d+",
    r"find": r"(?:(?:[^-\s]\S*|-\d\w*|-(?:i?name|path|type|size|[mac](?:time|min)|m(?:ax|in)depth|ls))(?: |$))*",
    r"sed": r"-n (?:[\d,$]+|/[^/\\]*/)p(?: [^-]\S*)*",
    r"awk": r"(?:-F ?\S+ )?\{_?print(?:[_,]|\$\d+|\$NF)*\}(?: [^-]\S*)*",
}
"""Programs, and the arguments with which they only read. A space inside one argument is written `_` here."""
REDIRECTING_OPTION = re.compile(r"(?:^| )--(?:kubeconfig|profile-|log-?file|raw[ =]/)")
"""With one of these, a read writes a file, or runs or requests something else."""

WRAPPERS = {
    "sudo": r"(?:-n )?(?:-u \S+ )?(?=[^-])",
    "timeout": r"\d+[smh]? (?=[^-])",
    "ssh": r"(?:-p \d+ |-q )*[^-\s]\S* (?=[^-])",
    "kubectl": rf"{_CLUSTER}exec (?:(?:-n|--namespace|-c)[ =]\S+ |-it |[^-\s]\S* )+-- (?=[^-])",
    "docker": r"exec (?:-it? )?[^-\s]\S* (?=[^-])",
}
"""Programs that run another, and their own arguments before it."""

SQL_WORDS = re.compile(
    r"(?i)select|from|where|and|or|not|in|on|as|by|join|using|over|filter|values|exists|any|all|when|then|else|having"
    r"|union|between|like|is|distinct|group|lateral|explain|analyze|numeric|decimal|(?:var)?char|now|age|version"
    r"|date_part|clock_timestamp|current_setting|has_\w+_privilege|pg_has_role|pg_size_pretty|pg_\w+_size|pg_get_\w+def"
    r"|pg_is_\w+|pg_blocking_pids|pg_backend_pid|pg_(?:last|current)_\w+_(?:lsn|timestamp)|pg_wal_lsn_diff"
    r"|pg_postmaster_start_time|table_info|index_list"
)
"""What may stand before a bracket, besides the standard functions that sqlglot knows."""
PSQL_LISTING = re.compile(r"\\(?:d[a-zA-Z]{0,3}|l|z|conninfo)\+?(?: +[\w.*]+)?")

READING_NAME = re.compile(
    r"(?:get|list|search|find|read|fetch|describe|show|view|lookup|look up|inspect|count|grep|tail"
    r"|check(?! ?(?:in|out|off)\b))(?: .+)?|health|status|logs?|metrics"
)
CHANGING_VERBS = frozenset(
    """abort ack acknowledge add apply approve assign book cancel charge clean cleanup clear close commit create del
    delete destroy disable drain drop edit enable evict failover fix flush force grant insert install
    invalidate kill lock logout mark merge migrate modify move patch pause pay pop post promote prune publish purge push
    put quit quitquitquit reboot rebuild redeploy refresh refund reindex reload remove rename renew repair replace
    requeue resend reset resolve restart restore resume retry revoke rollback rotate save scale send set shutdown
    start stop submit suspend sync terminate toggle transfer trigger truncate unlock update upgrade upload upsert vacuum
    wipe write""".split()  # noqa: SIM905
)
