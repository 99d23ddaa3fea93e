"""The DuckDB schema. Tables live in the schema `store`; the views in `main` are what operators query."""

# Append only: a file at version n has had the first n applied.
MIGRATIONS = [
    """
    CREATE SCHEMA store;
    CREATE TABLE store.format (version INTEGER NOT NULL);
    INSERT INTO store.format VALUES (0);
    CREATE TABLE store.cases (tenant TEXT, case_id TEXT, seq BIGINT, time TIMESTAMP, question TEXT, body TEXT,
                              merged_into TEXT);
    CREATE TABLE store.runs (tenant TEXT, case_id TEXT, seq BIGINT, run_id TEXT, status TEXT, length INTEGER,
                             head TEXT, body TEXT, path TEXT, conclusion TEXT, calls INTEGER, answered INTEGER,
                             failed INTEGER, retries INTEGER, timeouts INTEGER, unparsed INTEGER, tokens BIGINT,
                             searches INTEGER, hits INTEGER, asks INTEGER, first_score DOUBLE);
    CREATE TABLE store.steps (tenant TEXT, case_id TEXT, seq BIGINT, run_id TEXT, n INTEGER, hash TEXT,
                              body TEXT USING COMPRESSION zstd);
    CREATE TABLE store.recorded (tenant TEXT, case_id TEXT, seq BIGINT, calls INTEGER, block BLOB);
    CREATE TABLE store.verdicts (tenant TEXT, case_id TEXT, seq BIGINT, key TEXT, kind TEXT, run_id TEXT, value TEXT,
                                 source TEXT, author TEXT, time TIMESTAMP, cause TEXT);
    """,
    """
    ALTER TABLE store.cases ADD COLUMN dated BOOLEAN;
    CREATE TABLE store.links (tenant TEXT, case_id TEXT, seq BIGINT, ticket TEXT, linked BOOLEAN, remedy TEXT,
                              author TEXT, time TIMESTAMP);
    """,
]

# Each table's columns after tenant, case_id and seq, with their types on the way in.
COUNTS = ("calls", "answered", "failed", "retries", "timeouts", "unparsed", "tokens", "searches", "hits", "asks")
COLUMNS = {
    "cases": {"time": "TIMESTAMP", "question": "TEXT", "body": "TEXT", "merged_into": "TEXT", "dated": "BOOLEAN"},
    "runs": {"run_id": "TEXT", "status": "TEXT", "length": "INTEGER"}
    | dict.fromkeys(["head", "body", "path", "conclusion"], "TEXT")
    | dict.fromkeys(COUNTS, "BIGINT")
    | {"first_score": "DOUBLE"},
    "steps": {"run_id": "TEXT", "n": "INTEGER", "hash": "TEXT", "body": "TEXT"},
    "recorded": {"calls": "INTEGER", "block": "TEXT"},
    "verdicts": dict.fromkeys(["key", "kind", "run_id", "value", "source", "author"], "TEXT")
    | {"time": "TIMESTAMP", "cause": "TEXT"},
    "links": {"ticket": "TEXT", "linked": "BOOLEAN", "remedy": "TEXT", "author": "TEXT", "time": "TIMESTAMP"},
}
# What identifies a row within its case.
KEYS = {
    "cases": [],
    "runs": ["run_id"],
    "steps": ["run_id", "n"],
    "recorded": [],
    "verdicts": ["key"],
    "links": ["ticket"],
}
LISTED = """SELECT unnest(from_json($2, '["TEXT"]'))"""
"""The ids in a query's second parameter. As JSON they reach DuckDB far sooner than as a Python list."""

# Made anew for each query, so they need no migration. They show one tenant, as of one time.
# Setting `since` keeps them from summing up the verdicts of older cases.
VIEWS = {
    "verdicts": """
        SELECT case_id, run_id, kind, value, cause, source, author, coalesce(v.time, c.time) AS time, v.seq
        FROM store.verdicts v JOIN store.cases c USING (tenant, case_id)
        WHERE tenant = getvariable('tenant') AND coalesce(v.time, c.time) <= getvariable('as_of')
          AND c.time >= getvariable('since')""",
    "runs": """
        SELECT case_id, run_id AS id, status, length AS steps, path, body->>'skill' AS skill,
               body->>'version' AS version, body->>'trace_id' AS trace_id, conclusion, body->>'answer' AS answer,
               verdict, judged_at, rating, calls, answered, failed, retries, timeouts, unparsed, tokens, searches,
               hits, asks, first_score, seq
        FROM store.runs LEFT JOIN (
            SELECT case_id, run_id,
                   nullif(trim(arg_max(value, (time, seq)) FILTER (kind = 'run'), '"'), 'null') AS verdict,
                   max(time) FILTER (kind = 'run') AS judged_at,
                   try_cast(arg_max(value, (time, seq)) FILTER (kind = 'rating') AS INTEGER) AS rating
            FROM verdicts WHERE kind != 'expert' GROUP BY ALL) USING (case_id, run_id)
        WHERE tenant = getvariable('tenant')""",
    "cases": """
        SELECT case_id AS id, time, question, body->'inputs' AS inputs, body->'attributes' AS attributes,
               coalesce(expert, judged) AS conclusion, coalesce(said, judged_cause) AS cause,
               coalesce(labelled_at, judged_at) AS labelled_at
        FROM store.cases
        LEFT JOIN (SELECT case_id, nullif(arg_max(value, rank), 'null') AS expert,
                          arg_max_null(cause, rank) AS said, max(time) AS labelled_at
                   FROM (SELECT *, epoch_us(time)::HUGEINT * 9223372036854775807 + seq AS rank
                         FROM verdicts WHERE kind = 'expert')
                   GROUP BY ALL) USING (case_id)
        LEFT JOIN (SELECT case_id, arg_max(conclusion, seq) AS judged, judged->>'cause' AS judged_cause,
                          max(judged_at) AS judged_at
                   FROM runs WHERE verdict = 'correct' AND conclusion IS NOT NULL GROUP BY case_id) USING (case_id)
        WHERE tenant = getvariable('tenant') AND merged_into IS NULL
          AND time BETWEEN getvariable('since') AND getvariable('as_of')""",
    "steps": """
        SELECT case_id, run_id, n, (body->>'time')::TIMESTAMP AS time, body->>'actor' AS actor,
               body->>'thought' AS thought, body->>'tool' AS tool, body->'args' AS args, body->>'output' AS output,
               body->>'error' AS error, body->>'user' AS user, body->'approval' AS approval,
               (body->>'tokens')::BIGINT AS tokens, (body->>'cost')::DOUBLE AS cost, hash
        FROM store.steps WHERE tenant = getvariable('tenant')""",
}
RECORDED_VIEW = """
    SELECT case_id, call->>'tool' AS tool, call->'args' AS args, call->>'output' AS output, call->>'error' AS error
    FROM (SELECT case_id, unnest(inflate(block)::JSON[]) AS call FROM store.recorded
          WHERE tenant = getvariable('tenant'))"""
