-- One row for each run, as sqlherd lists it. Times are UTC.
CREATE VIEW herd.run_summary
AS
SELECT r.run_id, r.name, r.status, r.via, r.parallel, r.chunk_size, r.on_failure, r.launcher,
       CASE WHEN r.launcher_sid = SUSER_SID() THEN 1 ELSE 0 END AS is_mine,
       r.launched_at, r.started_at, r.ended_at, r.window_ends_at,
       CASE WHEN r.is_held = 1 AND r.status = 'running' THEN N'held: wait_while returns a row' ELSE r.note END AS note,
       r.task_count, r.pending_count, r.busy_count, r.succeeded_count, r.change_no,
       (SELECT COUNT(*) FROM herd.worker AS w WHERE w.run_id = r.run_id AND w.state IN ('requested', 'alive', 'retired')) AS worker_count,
       (SELECT MIN(w.requested_at) FROM herd.worker AS w WHERE w.run_id = r.run_id AND w.state = 'requested') AS awaits_worker_since,
       SYSUTCDATETIME() AS read_at
FROM herd.run AS r
WHERE r.status <> 'draft';
