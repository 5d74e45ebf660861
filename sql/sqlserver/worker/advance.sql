-- A worker's one commit between two tasks: closes the attempt that it ran, if any, and claims the
-- next. A worker that finds a kill request on its attempt is retired, so the KILL can hit nothing else.
CREATE PROCEDURE herd.advance
    @run_id int,
    @worker_id int,
    @lane int,
    @is_fresh bit,
    @may_claim bit,
    @must_exit bit,
    @status varchar(9),
    @row_count bigint,
    @note nvarchar(max),
    @error_number int,
    @error_message nvarchar(max),
    @error_procedure nvarchar(300),
    @error_line int,
    @task_no int OUTPUT,
    @attempt_no int OUTPUT,
    @verdict varchar(4) OUTPUT,
    @change_no bigint OUTPUT
AS
SET NOCOUNT, XACT_ABORT ON;
SET DEADLOCK_PRIORITY HIGH;

DECLARE @ran_task_no int = @task_no, @ran_attempt_no int = @attempt_no, @kill_status varchar(9), @tries int = 0;

WHILE 1 = 1
BEGIN
    BEGIN TRY
        BEGIN TRANSACTION;
        UPDATE herd.run SET change_no = change_no + 1 WHERE run_id = @run_id;

        IF @ran_task_no IS NOT NULL
            EXEC herd.close_attempt @run_id = @run_id, @task_no = @ran_task_no, @attempt_no = @ran_attempt_no, @status = @status,
                 @row_count = @row_count, @error_number = @error_number, @error_message = @error_message,
                 @error_procedure = @error_procedure, @error_line = @error_line, @note = @note, @kill_status = @kill_status OUTPUT;

        IF @must_exit = 1 OR @kill_status IS NOT NULL
            SET @verdict = 'exit';
        ELSE
            EXEC herd.claim @run_id = @run_id, @worker_id = @worker_id, @lane = @lane, @is_fresh = @is_fresh, @may_claim = @may_claim,
                 @task_no = @task_no OUTPUT, @attempt_no = @attempt_no OUTPUT, @verdict = @verdict OUTPUT;

        IF @verdict = 'exit'
            UPDATE herd.worker SET state = 'retired', gone_at = SYSUTCDATETIME() WHERE worker_id = @worker_id;
        ELSE IF @verdict = 'wait'
            SELECT @change_no = change_no - CASE WHEN @ran_task_no IS NULL THEN 1 ELSE 0 END FROM herd.run WHERE run_id = @run_id;

        -- Finding nothing to do is no change, and must not wake the other workers.
        IF @verdict = 'wait' AND @ran_task_no IS NULL
            ROLLBACK;
        ELSE
            COMMIT;
        RETURN;
    END TRY
    BEGIN CATCH
        IF @@TRANCOUNT > 0
            ROLLBACK;
        EXEC herd.absorb_conflict @tries = @tries OUTPUT;
    END CATCH;
END;
