-- The only place where this schema deletes a job, and only one that herd.own_job lists.
-- @is_deleted tells whether it is gone, whoever deleted it.
CREATE PROCEDURE herd.delete_job
    @job_id uniqueidentifier,
    @is_deleted bit OUTPUT
AS
SET XACT_ABORT OFF;

BEGIN TRY
    IF EXISTS (SELECT 1 FROM herd.own_job WHERE job_id = @job_id)
        EXEC msdb.dbo.sp_delete_job @job_id = @job_id;
END TRY
BEGIN CATCH
    IF @@TRANCOUNT > 0
        ROLLBACK;
END CATCH;

SET @is_deleted = CASE WHEN EXISTS (SELECT 1 FROM herd.own_job WHERE job_id = @job_id) THEN 0 ELSE 1 END;
