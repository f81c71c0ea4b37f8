-- The tables are those of format 2. A reader of that format would let a confirmation outlive a withdrawal, and pass
-- over the events that rename a source, flag a folder's runs and record an export.

CREATE OR REPLACE VIEW main.evidence AS
SELECT s.name, s.version,
    CASE
        WHEN s.version < max(s.version) OVER (PARTITION BY s.name) THEN 'superseded'
        WHEN e.kind = 'withdrawn' THEN 'withdrawn'
        ELSE 'current'
    END AS status,
    CASE WHEN e.kind = 'withdrawn' THEN e.reason END AS reason, s.path, t.text, make_timestamptz(s.time) AS time,
    coalesce(renamed.name, s.name) AS present_name
FROM log.sources s
LEFT JOIN log.texts t ON t.id = s.text
LEFT JOIN (
    SELECT subject, arg_max(kind, time) AS kind, arg_max(reason, time) AS reason
    FROM log.events WHERE kind IN ('withdrawn', 'restored') GROUP BY subject
) e ON e.subject = s.name
LEFT JOIN (
    SELECT subject, arg_max(data ->> 'name', time) AS name
    FROM log.events WHERE kind IN ('added', 'moved', 'displaced') GROUP BY subject
) renamed ON renamed.subject = s.name;
