-- Ends a task's rows in the classic status table if they are still at R, so that no driver waits
-- for them. The table may have triggers, so nobody with more rights than the launcher writes to it.
CREATE PROCEDURE herd.close_status_rows
    @run_id int,
    @task_no int,
    @status varchar(9),
    @message nvarchar(max)
AS
SET NOCOUNT ON;
SET LOCK_TIMEOUT 5000;

DECLARE @sql nvarchar(max) = CONCAT(
    N'UPDATE {table} SET ProcessStatus = ''', CASE WHEN @status = 'succeeded' THEN N'S' ELSE N'F' END,
    N''', EndTime = GETDATE(), ErrorMessage = LEFT(@text, 500) WHERE {rows} AND ProcessStatus = ''R''');

IF @status <> 'succeeded'
    SET @message = COALESCE(@message, CONCAT(N'sqlherd run ', @run_id, N': ', @status));

BEGIN TRY
    IF EXISTS (SELECT 1 FROM herd.run_access WHERE run_id = @run_id AND may_work = 1 AND is_home = 1)
        EXEC herd.on_status_rows @run_id = @run_id, @task_no = @task_no, @sql = @sql, @text = @message;
END TRY
BEGIN CATCH
    -- The attempt's own outcome must be recorded even if this table cannot be written.
    IF @@TRANCOUNT > 0
        ROLLBACK;
END CATCH;
