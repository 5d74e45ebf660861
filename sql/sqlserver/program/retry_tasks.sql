-- Queues again the tasks in #herd_choice that have ended and still have the number of attempts
-- given there, so that two callers cannot queue one twice. @task_no's SQL may be replaced on the way.
CREATE PROCEDURE herd.retry_tasks
    @run_id int,
    @via varchar(6),
    @task_no int = NULL,
    @kind varchar(9) = NULL,
    @has_own_session bit = 0,
    @sql_text nvarchar(max) = NULL,
    @script_text nvarchar(max) = NULL,
    @layout nvarchar(max) = NULL,
    @agent_obstacle nvarchar(max) = NULL,
    @count int OUTPUT
AS
SET NOCOUNT, XACT_ABORT ON;
SET DEADLOCK_PRIORITY HIGH;

DECLARE @from int, @change_no bigint, @is_paused bit, @succeeded int;

BEGIN TRANSACTION;
EXEC herd.admit;
UPDATE herd.run SET change_no = change_no + 1 WHERE run_id = @run_id;
EXEC herd.check_run @run_id = @run_id, @expects = 'launched', @as_launcher = 1;
SELECT @change_no = change_no, @is_paused = CASE WHEN status = 'paused' THEN 1 ELSE 0 END, @count = 0 FROM herd.run WHERE run_id = @run_id;

SELECT @from = MIN(task_no) FROM #herd_choice;
WHILE @from IS NOT NULL
BEGIN
    UPDATE t
    SET status = 'pending', skip_reason = NULL, retries_used = 0, not_before = NULL, change_no = @change_no,
        rerun_by = CASE WHEN t.attempt_count > 0 THEN SUSER_SNAME() END
    FROM herd.task AS t
    WHERE t.run_id = @run_id AND t.task_no BETWEEN @from AND @from + 999 AND t.status NOT IN ('pending', 'running', 'killing')
      AND t.attempt_count = (SELECT c.attempt_no FROM #herd_choice AS c WHERE c.task_no = t.task_no);
    SET @count += @@ROWCOUNT;

    SELECT @from = MIN(task_no) FROM #herd_choice WHERE task_no > @from + 999;
END;

IF @count = 0 OR (@task_no IS NOT NULL AND NOT EXISTS (SELECT 1 FROM herd.task WHERE run_id = @run_id AND task_no = @task_no AND change_no = @change_no))
BEGIN
    ROLLBACK;
    SET @count = 0;
    RETURN;
END;

IF @task_no IS NOT NULL
BEGIN
    UPDATE herd.attempt
    SET earlier_text = (SELECT COALESCE(w.script_text, w.sql_text) FROM herd.task_work AS w WHERE w.run_id = @run_id AND w.task_no = @task_no)
    WHERE run_id = @run_id AND task_no = @task_no AND earlier_text IS NULL;

    UPDATE herd.task_work
    SET sql_text = @sql_text, script_text = @script_text, layout = @layout, agent_obstacle = @agent_obstacle
    WHERE run_id = @run_id AND task_no = @task_no;

    UPDATE herd.task
    SET kind = @kind, has_own_session = CASE WHEN @has_own_session = 1 THEN @has_own_session ELSE has_own_session END
    WHERE run_id = @run_id AND task_no = @task_no;

    -- A worker that was hired for the old text must not claim the task.
    UPDATE herd.worker SET task_no = NULL WHERE run_id = @run_id AND task_no = @task_no AND state IN ('requested', 'alive');
END;

SELECT @succeeded = COUNT(*) FROM herd.task WHERE run_id = @run_id AND status = 'succeeded';
UPDATE herd.run SET pending_count = pending_count + @count, succeeded_count = @succeeded WHERE run_id = @run_id;
EXEC herd.recount_gates @run_id = @run_id;

IF @is_paused = 0
    EXEC herd.open_run @run_id = @run_id, @via = @via;
ELSE IF EXISTS (SELECT 1 FROM herd.run WHERE run_id = @run_id AND via = 'agent')
    EXEC herd.prepare_scripts @run_id = @run_id;
COMMIT;

EXEC herd.wake @run_id = @run_id;
