-- The tables are those of format 1. Events and JSON columns have kinds and keys that a reader of format 1 would pass
-- over, and so derive wrong statuses; the new number makes it refuse the store.
-- A view that is replaced keeps its columns in their order, and gains new ones at the end.

CREATE OR REPLACE VIEW main.judgments AS
SELECT j.id, j.flow, j.step, j.kind,
    coalesce(s.status, CASE WHEN placed.live THEN 'current' ELSE 'superseded' END) AS status,
    j.outcome, coalesce(t.text, j.value)::JSON AS value, j.confidence AS self_reported_confidence, j.run,
    make_timestamptz(j.time) AS time, looped.elements
FROM log.judgments j
LEFT JOIN log.statuses s ON s.id = j.id
LEFT JOIN log.texts t ON t.id = j.value_text
LEFT JOIN (
    SELECT judgment, bool_or(superseded_by IS NULL) AS live
    FROM log.nodes JOIN log.counted_runs USING (run) GROUP BY judgment
) placed ON placed.judgment = j.id
LEFT JOIN (
    SELECT run, slot, any_value(detail::JSON -> 'elements') AS elements
    FROM log.nodes WHERE contains(detail, '"elements"') GROUP BY run, slot
) looped ON looped.run = j.run AND looped.slot = j.slot
WHERE j.kind <> 'junction' AND (placed.judgment IS NOT NULL OR s.id IS NOT NULL);

-- A judgment that a revision left as it read cites its passages where they stand in the new version.
CREATE OR REPLACE VIEW main.citations AS
WITH moved AS (
    SELECT subject AS id, arg_max(from_json(data -> 'citations', '[["VARCHAR"]]'), time) AS citations
    FROM log.events WHERE kind = 'regrounded' AND (data -> 'citations') IS NOT NULL GROUP BY subject
), listed AS (
    SELECT j.id, unnest(coalesce(moved.citations, j.citations)) AS cite
    FROM log.judgments j LEFT JOIN moved USING (id) WHERE j.id IN (SELECT id FROM main.judgments)
)
SELECT c.judgment, c.evidence, c.version, c.start, c."end",
    nullif(len(list_filter(from_json(s.pages, '["BIGINT"]'), lambda first: first <= c.start)), 0) AS page,
    substring(t.text, c.start + 1, c."end" - c.start) AS quote, c.how
FROM (
    SELECT id AS judgment, cite[1] AS evidence, cite[2]::INTEGER AS version, cite[3]::BIGINT AS start,
        cite[4]::BIGINT AS "end", cite[5] AS how
    FROM listed
) c
LEFT JOIN log.sources s ON s.name = c.evidence AND s.version = c.version
LEFT JOIN log.texts t ON t.id = s.text;

CREATE OR REPLACE VIEW main.runs AS
SELECT r.id, r.flow, r.kind, r.status, c.superseded_by, c.run IS NOT NULL AS adopted, r.revision, r.notebook, r.model,
    coalesce(t.text, r.arguments[2:])::JSON AS arguments, r.result, r.model_calls, r.error,
    make_timestamptz(r.started) AS started, make_timestamptz(r.ended) AS ended, r.options::JSON -> 'overrides' AS fork
FROM log.runs r
LEFT JOIN log.counted_runs c ON c.run = r.id
LEFT JOIN log.texts t ON '#' || t.id = r.arguments
ORDER BY r.started;
