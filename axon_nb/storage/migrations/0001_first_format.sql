-- The tables in `log` are private, and hold each id once; the views in `main` are the public interface.
-- `batch` says which fold brought a row in. Times are microseconds since 1970, UTC.

-- How far each segment of the journal is folded, and a digest of `log.statuses` after that fold.
CREATE TABLE log.folds (batch BIGINT, segment VARCHAR, upto BIGINT, statuses VARCHAR);

CREATE TABLE log.texts (id VARCHAR, text VARCHAR, batch BIGINT);

CREATE TABLE log.sources (
    id VARCHAR, time BIGINT, name VARCHAR, version INTEGER, text VARCHAR, spans VARCHAR, pages VARCHAR,
    path VARCHAR, encoding VARCHAR, batch BIGINT
);

CREATE TABLE log.judgments (
    id VARCHAR, time BIGINT, run VARCHAR, slot VARCHAR, flow VARCHAR, step VARCHAR, kind VARCHAR, outcome VARCHAR,
    value VARCHAR, value_text VARCHAR, question VARCHAR, confidence DOUBLE, calls INTEGER,
    edges VARCHAR[][], citations VARCHAR[][], batch BIGINT
);

CREATE TABLE log.nodes (
    id VARCHAR, run VARCHAR, position INTEGER, parent VARCHAR, kind VARCHAR, name VARCHAR, slot VARCHAR,
    status VARCHAR, started BIGINT, ended BIGINT, judgment VARCHAR, reply VARCHAR, reused BOOLEAN, uses VARCHAR[],
    detail VARCHAR, batch BIGINT
);

CREATE TABLE log.replies (
    id VARCHAR, time BIGINT, run VARCHAR, key VARCHAR, asked VARCHAR, model VARCHAR, reusable BOOLEAN,
    prompt VARCHAR[], raw VARCHAR, answer VARCHAR, problem VARCHAR, input_tokens BIGINT, output_tokens BIGINT,
    cost DOUBLE, seconds DOUBLE, batch BIGINT
);

CREATE TABLE log.runs (
    id VARCHAR, flow VARCHAR, kind VARCHAR, key VARCHAR, notebook VARCHAR, writer VARCHAR, model VARCHAR,
    revision VARCHAR, status VARCHAR, started BIGINT, ended BIGINT, result VARCHAR, model_calls INTEGER,
    error VARCHAR, program VARCHAR, arguments VARCHAR, options VARCHAR, batch BIGINT
);

CREATE TABLE log.events (
    id VARCHAR, time BIGINT, kind VARCHAR, subject VARCHAR, reason VARCHAR, data VARCHAR, batch BIGINT
);

-- Derived, and rewritten by each fold: every status that does not follow from a judgment's runs alone.
CREATE TABLE log.statuses (id VARCHAR, status VARCHAR);

CREATE VIEW log.counted_runs AS
SELECT subject AS run, max(data ->> 'by') AS superseded_by
FROM log.events WHERE kind IN ('started', 'superseded') GROUP BY subject;

CREATE VIEW main.events AS
SELECT id, make_timestamptz(time) AS time, kind, subject, reason, data::JSON AS data FROM log.events ORDER BY time;

CREATE VIEW main.runs AS
SELECT r.id, r.flow, r.kind, r.status, c.superseded_by, c.run IS NOT NULL AS adopted, r.revision, r.notebook, r.model,
    coalesce(t.text, r.arguments[2:])::JSON AS arguments, r.result, r.model_calls, r.error,
    make_timestamptz(r.started) AS started, make_timestamptz(r.ended) AS ended
FROM log.runs r
LEFT JOIN log.counted_runs c ON c.run = r.id
LEFT JOIN log.texts t ON '#' || t.id = r.arguments
ORDER BY r.started;

CREATE VIEW main.replies AS
SELECT r.id, r.run, r.model, p.prompt, coalesce(t.text, r.raw[2:]) AS raw, r.reusable, r.problem,
    r.input_tokens, r.output_tokens, r.cost, r.seconds, make_timestamptz(r.time) AS time
FROM log.replies r
LEFT JOIN log.texts t ON '#' || t.id = r.raw
LEFT JOIN (
    SELECT pieces.id, string_agg(coalesce(t.text, piece[2:]), '' ORDER BY position) AS prompt
    FROM (SELECT id, unnest(prompt) AS piece, generate_subscripts(prompt, 1) AS position FROM log.replies) pieces
    LEFT JOIN log.texts t ON '#' || t.id = piece
    GROUP BY pieces.id
) p ON p.id = r.id;

CREATE VIEW main.nodes AS
SELECT id, run, position, parent, kind, name, status, CASE WHEN judgment NOT LIKE '~%' THEN judgment END AS judgment,
    reply, reused, detail ->> 'error' AS error, detail::JSON AS detail,
    make_timestamptz(started) AS started, make_timestamptz(ended) AS ended, (ended - started) / 1e6 AS seconds
FROM log.nodes;

CREATE VIEW main.judgments AS
SELECT j.id, j.flow, j.step, j.kind,
    coalesce(s.status, CASE WHEN placed.live THEN 'current' ELSE 'superseded' END) AS status,
    j.outcome, coalesce(t.text, j.value)::JSON AS value, j.confidence AS self_reported_confidence, j.run,
    make_timestamptz(j.time) AS time
FROM log.judgments j
LEFT JOIN log.statuses s ON s.id = j.id
LEFT JOIN log.texts t ON t.id = j.value_text
LEFT JOIN (
    SELECT judgment, bool_or(superseded_by IS NULL) AS live
    FROM log.nodes JOIN log.counted_runs USING (run) GROUP BY judgment
) placed ON placed.judgment = j.id
WHERE j.kind <> 'junction' AND (placed.judgment IS NOT NULL OR s.id IS NOT NULL);

CREATE VIEW main.evidence AS
SELECT s.name, s.version,
    CASE
        WHEN s.version < max(s.version) OVER (PARTITION BY s.name) THEN 'superseded'
        WHEN e.kind = 'withdrawn' THEN 'withdrawn'
        ELSE 'current'
    END AS status,
    CASE WHEN e.kind = 'withdrawn' THEN e.reason END AS reason, s.path, t.text, make_timestamptz(s.time) AS time
FROM log.sources s
LEFT JOIN log.texts t ON t.id = s.text
LEFT JOIN (
    SELECT subject, arg_max(kind, time) AS kind, arg_max(reason, time) AS reason
    FROM log.events WHERE kind IN ('withdrawn', 'restored') GROUP BY subject
) e ON e.subject = s.name;

CREATE VIEW main.edges AS
WITH again AS (
    SELECT subject AS id, arg_max(from_json(data -> 'edges', '[["VARCHAR"]]'), time) AS edges
    FROM log.events WHERE kind = 'regrounded' GROUP BY subject
), listed AS (
    SELECT j.id, unnest(coalesce(again.edges, j.edges)) AS edge
    FROM log.judgments j LEFT JOIN again USING (id)
    WHERE j.kind = 'junction' OR j.id IN (SELECT id FROM main.judgments)
)
SELECT 'depends_on' AS kind, id AS source, CASE WHEN id LIKE '~%' THEN 'junction' ELSE 'judgment' END AS source_kind,
    CASE WHEN edge[1] LIKE '@%' THEN edge[1][2:] ELSE edge[1] END AS target,
    CASE edge[1][1] WHEN '@' THEN 'evidence' WHEN '~' THEN 'junction' WHEN '?' THEN 'unknown' ELSE 'judgment' END
        AS target_kind,
    edge[2] AS role, nullif(edge[3]::INTEGER, 0) AS version
FROM listed
UNION ALL
SELECT 'called', parent, 'node', id, 'node', NULL, NULL FROM log.nodes WHERE parent IS NOT NULL;

CREATE VIEW main.citations AS
SELECT c.judgment, c.evidence, c.version, c.start, c."end",
    nullif(len(list_filter(from_json(s.pages, '["BIGINT"]'), lambda first: first <= c.start)), 0) AS page,
    substring(t.text, c.start + 1, c."end" - c.start) AS quote, c.how
FROM (
    SELECT id AS judgment, cite[1] AS evidence, cite[2]::INTEGER AS version, cite[3]::BIGINT AS start,
        cite[4]::BIGINT AS "end", cite[5] AS how
    FROM (SELECT id, unnest(citations) AS cite FROM log.judgments WHERE id IN (SELECT id FROM main.judgments))
) c
LEFT JOIN log.sources s ON s.name = c.evidence AND s.version = c.version
LEFT JOIN log.texts t ON t.id = s.text;
