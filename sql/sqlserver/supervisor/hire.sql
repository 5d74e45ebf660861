-- Asks for one worker in the lowest free lane, or for the supervisor if there is none. The row is
-- committed before its job exists, so no job is ever unaccounted for. @refusal is Agent's, if any.
CREATE PROCEDURE herd.hire
    @run_id int,
    @is_supervisor bit,
    @is_hired bit OUTPUT,
    @refusal nvarchar(4000) OUTPUT
AS
DECLARE @lane int, @parallel int, @via varchar(6), @owner nvarchar(128), @worker_id int, @job_name nvarchar(128),
        @command nvarchar(max), @job_id uniqueidentifier, @is_passing bit;

SET @is_hired = 0;
IF @is_supervisor = 1 AND EXISTS (
    SELECT 1 FROM herd.open_worker WHERE run_id = @run_id AND lane = 0 AND (state = 'requested' OR (state = 'alive' AND is_lock_free = 0)))
    RETURN;

BEGIN TRANSACTION;
UPDATE herd.run SET change_no = change_no + 1 WHERE run_id = @run_id;

SELECT @via = via, @parallel = parallel, @owner = CASE WHEN launcher_sid <> SUSER_SID() THEN launcher END,
       @lane = CASE WHEN @is_supervisor = 1 THEN 0 ELSE 1 END
FROM herd.run
WHERE run_id = @run_id AND (status = 'running' OR (@is_supervisor = 1 AND via = 'agent' AND busy_count > 0));

WHILE @lane <= @parallel AND EXISTS (
    SELECT 1 FROM herd.open_worker
    WHERE run_id = @run_id AND lane = @lane AND (state = 'requested' OR (state = 'alive' AND (lane > 0 OR is_lock_free = 0))))
    SET @lane = CASE WHEN @lane > 0 THEN @lane + 1 END;

IF @lane <= @parallel
BEGIN
    -- Job names are unique across the whole server.
    IF @via = 'agent'
        SET @job_name = CONCAT(N'sqlherd run ', @run_id, CASE WHEN @lane = 0 THEN N' supervisor' ELSE CONCAT(N' worker ', @lane) END,
                               N' ', CAST(NEWID() AS nvarchar(36)));
    INSERT herd.worker (run_id, lane, state, job_name, requested_at) VALUES (@run_id, @lane, 'requested', @job_name, SYSUTCDATETIME());
    SELECT @worker_id = SCOPE_IDENTITY(), @is_hired = 1;
END;
COMMIT;

IF @job_name IS NULL
    RETURN;

-- Agent starts a step with QUOTED_IDENTIFIER off.
SET @command = CONCAT(N'SET QUOTED_IDENTIFIER ON; EXEC herd.', CASE WHEN @lane = 0 THEN N'supervise' ELSE N'work' END, N' @worker_id = ', @worker_id, N';');
EXEC herd.launch_job @job_name = @job_name, @command = @command, @owner = @owner, @deletes_itself = @is_supervisor,
     @job_id = @job_id OUTPUT, @refusal = @refusal OUTPUT, @is_passing = @is_passing OUTPUT;

IF @refusal IS NOT NULL
BEGIN
    BEGIN TRANSACTION;
    UPDATE herd.run SET change_no = change_no + 1, false_starts = false_starts + 1 WHERE run_id = @run_id;
    UPDATE herd.worker
    SET state = CASE WHEN @job_id IS NULL THEN 'cleared' ELSE 'retired' END, gone_at = SYSUTCDATETIME(), error_message = @refusal
    WHERE worker_id = @worker_id AND state = 'requested';
    COMMIT;
    EXEC herd.sweep @run_id = @run_id;

    SELECT @is_hired = 0, @refusal = CASE WHEN @is_passing = 0 THEN @refusal END;
END;
