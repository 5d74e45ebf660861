-- A job's state since the row @after_history_id of its history: 'succeeded', 'failed' (with the
-- failing step's error), 'cancelled', 'running', 'idle', 'missing', or 'unknown' if msdb will not say.
CREATE PROCEDURE herd.read_job
    @job_id uniqueidentifier,
    @after_history_id int,
    @state varchar(9) OUTPUT,
    @error_number int = NULL OUTPUT,
    @error_message nvarchar(max) = NULL OUTPUT,
    @last_history_id int = NULL OUTPUT
AS
SET NOCOUNT ON;
SET XACT_ABORT OFF;

DECLARE @activity TABLE (
    session_id int NULL, job_id uniqueidentifier NULL, job_name nvarchar(128) NULL, run_requested_date datetime NULL,
    run_requested_source nvarchar(128) NULL, queued_date datetime NULL, start_execution_date datetime NULL,
    last_executed_step_id int NULL, last_executed_step_date datetime NULL, stop_execution_date datetime NULL,
    next_scheduled_run_date datetime NULL, job_history_id int NULL, message nvarchar(max) NULL, run_status int NULL,
    operator_id_emailed int NULL, operator_id_netsent int NULL, operator_id_paged int NULL);
DECLARE @history TABLE (
    instance_id int NULL, job_id uniqueidentifier NULL, job_name nvarchar(128) NULL, step_id int NULL, step_name nvarchar(128) NULL,
    sql_message_id int NULL, sql_severity int NULL, message nvarchar(max) NULL, run_status int NULL, run_date int NULL,
    run_time int NULL, run_duration int NULL, operator_emailed nvarchar(128) NULL, operator_netsent nvarchar(128) NULL,
    operator_paged nvarchar(128) NULL, retries_attempted int NULL, server nvarchar(128) NULL);
DECLARE @since datetime = '19000101', @outcome_id int, @step nvarchar(128), @steps int;

SELECT @state = 'missing', @error_number = NULL, @error_message = NULL;
IF NOT EXISTS (SELECT 1 FROM msdb.dbo.sysjobs_view WHERE job_id = @job_id)
    RETURN;

BEGIN TRY
    -- Until Agent starts again after a crash, the jobs that were running then still seem to be.
    IF EXISTS (SELECT 1 FROM herd.session_access WHERE can_see = 1)
        SELECT @since = DATEADD(second, -1, sqlserver_start_time) FROM sys.dm_os_sys_info;

    INSERT @activity EXEC msdb.dbo.sp_help_jobactivity @job_id = @job_id;
    SET @state = CASE WHEN EXISTS (
        SELECT 1 FROM @activity WHERE stop_execution_date IS NULL AND COALESCE(start_execution_date, run_requested_date) >= @since)
        THEN 'running' ELSE 'idle' END;

    INSERT @history EXEC msdb.dbo.sp_help_jobhistory @job_id = @job_id, @mode = 'FULL';
END TRY
BEGIN CATCH
    IF @@TRANCOUNT > 0
        ROLLBACK;
    SET @state = 'unknown';
    RETURN;
END CATCH;

-- The first outcome is the one meant, even if the job has been started again since.
SELECT @last_history_id = COALESCE(MAX(instance_id), 0),
       @outcome_id = MIN(CASE WHEN step_id = 0 AND instance_id > @after_history_id THEN instance_id END)
FROM @history;
IF @outcome_id IS NULL
    RETURN;

SELECT @state = CASE run_status WHEN 1 THEN 'succeeded' WHEN 3 THEN 'cancelled' ELSE 'failed' END,
       @error_message = CASE WHEN run_status <> 1 THEN message END
FROM @history
WHERE instance_id = @outcome_id;

SELECT TOP (1) @error_number = sql_message_id, @error_message = message, @step = step_name
FROM @history
WHERE @state = 'failed' AND run_status = 0 AND step_id > 0 AND instance_id > @after_history_id AND instance_id < @outcome_id
ORDER BY instance_id DESC;

-- Agent wraps the error in "Executed as user: x. " and " [SQLSTATE 42000] (Error 1).  The step failed."
IF @error_message LIKE N'Executed as user: %. %'
    SET @error_message = STUFF(@error_message, 1, CHARINDEX(N'. ', @error_message) + 1, N'');
SET @error_message = RTRIM(REPLACE(REPLACE(@error_message, N'  The step failed.', N''),
                                   CONCAT(N' [SQLSTATE 42000] (Error ', @error_number, N').'), N''));
IF @step <> N'sqlherd'
    SET @error_message = CONCAT(N'Step "', @step, N'": ', @error_message);
