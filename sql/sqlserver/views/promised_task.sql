-- The tasks for which a worker has been hired. A shared worker takes whatever is next once it is there.
CREATE VIEW herd.promised_task
AS
SELECT run_id, task_no
FROM herd.worker
WHERE task_no IS NOT NULL AND (state = 'requested' OR (state = 'alive' AND purpose <> 'shared'));
