-- Asks Agent to stop a job. It may have just stopped by itself, so callers look at its state afterwards.
CREATE PROCEDURE herd.stop_job
    @job_id uniqueidentifier
AS
SET XACT_ABORT OFF;

BEGIN TRY
    EXEC msdb.dbo.sp_stop_job @job_id = @job_id;
END TRY
BEGIN CATCH
    IF @@TRANCOUNT > 0
        ROLLBACK;
END CATCH;
