-- Takes a worker's lock, then marks it alive under the run's row. @run_id stays NULL if the id
-- has been used or retired. Raises if the caller would run the work with rights not the launcher's.
CREATE PROCEDURE herd.register
    @worker_id int,
    @is_supervisor bit,
    @run_id int OUTPUT,
    @lane int OUTPUT
AS
SET NOCOUNT, XACT_ABORT ON;
SET DEADLOCK_PRIORITY HIGH;

DECLARE @lock nvarchar(255) = CONCAT(N'herd.worker.', @worker_id), @result int, @own_run_id int, @login_time datetime;

SELECT @own_run_id = run_id, @lane = lane
FROM herd.worker
WHERE worker_id = @worker_id AND state = 'requested' AND CASE WHEN lane = 0 THEN 1 ELSE 0 END = CAST(@is_supervisor AS int);
IF @own_run_id IS NULL
    RETURN;

IF NOT EXISTS (SELECT 1 FROM herd.run_access WHERE run_id = @own_run_id AND may_work = 1 AND is_home = 1)
    THROW 51003, N'A worker must run as the login that launched its run, in the database where it was launched.', 1;

EXEC @result = sys.sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Session', @LockTimeout = 0;
IF @result < 0
    RETURN;

SELECT @login_time = login_time FROM sys.dm_exec_sessions WHERE session_id = @@SPID;

BEGIN TRANSACTION;
UPDATE herd.run SET change_no = change_no + 1 WHERE run_id = @own_run_id;
UPDATE herd.worker
SET state = 'alive', session_id = @@SPID, login_time = @login_time, gone_at = NULL
WHERE worker_id = @worker_id AND state = 'requested';
IF @@ROWCOUNT = 1
    SET @run_id = @own_run_id;
COMMIT;
