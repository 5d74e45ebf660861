-- Gives a worker the next task that may start. Else it sets @verdict to 'wait' (nothing may
-- start yet) or 'exit' (the task needs a fresh worker). The caller holds the run's row.
CREATE PROCEDURE herd.claim
    @run_id int,
    @worker_id int,
    @lane int,
    @is_fresh bit,
    @change_no bigint,
    @chunk_size int,
    @task_no int OUTPUT,
    @attempt_no int OUTPUT,
    @verdict varchar(4) OUTPUT
AS
DECLARE @now datetime2(3) = SYSUTCDATETIME(), @horizon int = 2147483647,
        @first_pending int, @first_busy int, @timeout_ms int, @is_caught bit, @has_locks bit, @rerun_by nvarchar(128);

-- Only the earliest chunk with unfinished tasks may start more.
IF @chunk_size IS NOT NULL
BEGIN
    SELECT @first_pending = MIN(start_order) FROM herd.task WHERE run_id = @run_id AND status = 'pending' AND unmet = 0;
    SELECT @first_busy = MIN(start_order) FROM herd.task WHERE run_id = @run_id AND status IN ('running', 'killing');
    SET @horizon = ((CASE WHEN @first_busy < @first_pending THEN @first_busy ELSE @first_pending END - 1) / @chunk_size + 1) * @chunk_size;
END;

SELECT TOP (1) @task_no = t.task_no, @attempt_no = t.attempt_count + 1, @timeout_ms = t.timeout_ms, @is_caught = t.is_caught,
               @has_locks = t.has_locks, @rerun_by = t.rerun_by
FROM herd.task AS t
WHERE t.run_id = @run_id AND t.status = 'pending' AND t.unmet = 0 AND t.start_order <= @horizon
  AND (t.not_before IS NULL OR t.not_before <= @now)
  AND (t.has_locks = 0 OR NOT EXISTS (
      SELECT 1
      FROM herd.task_lock AS l
      JOIN herd.held_lock AS h ON h.lock_name = l.lock_name
      WHERE l.run_id = t.run_id AND l.task_no = t.task_no))
ORDER BY t.start_order;

IF @task_no IS NULL OR (@is_caught = 0 AND @is_fresh = 0)
BEGIN
    SET @verdict = CASE WHEN @task_no IS NULL THEN 'wait' ELSE 'exit' END;
    SET @task_no = NULL;
    RETURN;
END;

-- If another run takes one of these first, the key refuses it, and herd.advance starts again.
IF @has_locks = 1
BEGIN
    EXEC sys.sp_getapplock @Resource = N'herd.held_lock', @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = -1;
    INSERT herd.held_lock (lock_name, run_id, task_no)
    SELECT lock_name, run_id, task_no FROM herd.task_lock WHERE run_id = @run_id AND task_no = @task_no;
END;

INSERT herd.attempt (run_id, task_no, attempt_no, status, worker_id, lane, session_id, started_at, deadline_at, rerun_by, change_no)
VALUES (@run_id, @task_no, @attempt_no, 'running', @worker_id, @lane, @@SPID, @now, DATEADD(millisecond, @timeout_ms, @now), @rerun_by, @change_no);

UPDATE herd.task
SET status = 'running', attempt_count = @attempt_no, not_before = NULL, rerun_by = NULL, change_no = @change_no
WHERE run_id = @run_id AND task_no = @task_no;

UPDATE herd.run
SET pending_count = pending_count - 1, busy_count = busy_count + 1, started_at = COALESCE(started_at, @now), false_starts = 0
WHERE run_id = @run_id;
