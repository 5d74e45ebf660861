-- One round of supervision by a caller who is the launcher or a sysadmin, if nobody else has the
-- supervisor's lock. A program that hosts the workers keeps the lock by passing @keeps_lock once.
CREATE PROCEDURE herd.attend
    @run_id int,
    @is_host bit = 0,
    @keeps_lock bit = 0,
    @has_lock bit = NULL OUTPUT,
    @is_settling bit = NULL OUTPUT
AS
SET NOCOUNT, XACT_ABORT ON;
SET DEADLOCK_PRIORITY HIGH;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;

DECLARE @lock nvarchar(255) = CONCAT(N'herd.supervisor.', @run_id), @result int = -1;

IF EXISTS (SELECT 1 FROM herd.run_access WHERE run_id = @run_id AND may_steer = 1 AND (may_work = 1 OR @is_host = 0))
    EXEC @result = sys.sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Session', @LockTimeout = 0;
SELECT @has_lock = CASE WHEN @result >= 0 THEN 1 ELSE 0 END, @is_settling = 0;
IF @has_lock = 0
    RETURN;

BEGIN TRY
    EXEC herd.tend @run_id = @run_id, @own_worker_id = 0, @is_host = @is_host, @is_settling = @is_settling OUTPUT;
END TRY
BEGIN CATCH
    IF @@TRANCOUNT > 0
        ROLLBACK;
    EXEC sys.sp_releaseapplock @Resource = @lock, @LockOwner = 'Session';
    THROW;
END CATCH;

IF @keeps_lock = 0
    EXEC sys.sp_releaseapplock @Resource = @lock, @LockOwner = 'Session';
