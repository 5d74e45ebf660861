-- The next task that may start, or NULL; with @only_task_no, that task if it may. Tasks that wait
-- for a worker hired for them alone are passed over. With @is_hiring so is every task that has a
-- worker on its way, or shares a lock with one that has. The caller holds the run's row.
CREATE PROCEDURE herd.find_task
    @run_id int,
    @chunk_size int,
    @only_task_no int,
    @is_hiring bit,
    @task_no int OUTPUT
AS
DECLARE @now datetime2(3) = SYSUTCDATETIME(), @horizon int = 2147483647, @first_pending int, @first_busy int;

-- Only the earliest chunk with unfinished tasks may start more.
IF @chunk_size IS NOT NULL
BEGIN
    SELECT @first_pending = MIN(start_order) FROM herd.task WHERE run_id = @run_id AND status = 'pending' AND unmet = 0;
    SELECT @first_busy = MIN(start_order) FROM herd.task WHERE run_id = @run_id AND status IN ('running', 'killing');
    SET @horizon = ((CASE WHEN @first_busy < @first_pending THEN @first_busy ELSE @first_pending END - 1) / @chunk_size + 1) * @chunk_size;
END;

SET @task_no = NULL;
SELECT TOP (1) @task_no = t.task_no
FROM herd.task AS t
WHERE t.run_id = @run_id AND t.status = 'pending' AND t.unmet = 0 AND t.start_order <= @horizon
  AND (t.not_before IS NULL OR t.not_before <= @now)
  AND (t.has_locks = 0 OR NOT EXISTS (
      SELECT 1
      FROM herd.task_lock AS l
      JOIN herd.held_lock AS h ON h.lock_name = l.lock_name
      WHERE l.run_id = t.run_id AND l.task_no = t.task_no))
  AND CASE WHEN @only_task_no IS NOT NULL THEN CASE WHEN t.task_no = @only_task_no THEN 1 ELSE 0 END
           WHEN t.has_own_session = 0 AND @is_hiring = 0 THEN 1
           WHEN EXISTS (SELECT 1 FROM herd.promised_task AS p WHERE p.run_id = t.run_id AND p.task_no = t.task_no) THEN 0
           WHEN t.has_locks = 0 THEN 1
           WHEN EXISTS (
               SELECT 1
               FROM herd.promised_task AS p
               JOIN herd.task_lock AS theirs ON theirs.run_id = p.run_id AND theirs.task_no = p.task_no
               JOIN herd.task_lock AS own ON own.run_id = t.run_id AND own.task_no = t.task_no AND own.lock_name = theirs.lock_name
               WHERE p.run_id = t.run_id) THEN 0
           ELSE 1 END = 1
ORDER BY t.start_order;
