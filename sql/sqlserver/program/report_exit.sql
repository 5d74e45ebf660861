-- A hosting program's word on how a worker's connection ended, which is to a direct worker what
-- job history is to an Agent one.
CREATE PROCEDURE herd.report_exit
    @run_id int,
    @worker_id int,
    @outcome varchar(9),
    @error_number int = NULL,
    @error_message nvarchar(max) = NULL
AS
SET NOCOUNT, XACT_ABORT ON;
SET DEADLOCK_PRIORITY HIGH;

EXEC herd.check_run @run_id = @run_id, @expects = 'launched', @as_launcher = 1;

BEGIN TRANSACTION;
UPDATE herd.run SET change_no = change_no + 1 WHERE run_id = @run_id;
UPDATE herd.worker
SET outcome = @outcome, error_number = @error_number, error_message = @error_message
WHERE worker_id = @worker_id AND run_id = @run_id AND job_name IS NULL AND outcome IS NULL;
COMMIT;
