-- Goes through a turn of run 0, which does not exist, and so changes nothing. A worker's procedures
-- are then compiled before it holds the run's row, and before a task's clock starts.
CREATE PROCEDURE herd.rehearse
AS
SET NOCOUNT ON;

DECLARE @task_no int, @attempt_no int, @verdict varchar(4), @change_no bigint, @chunk_size int, @status varchar(9) = 'succeeded',
        @row_count bigint, @note nvarchar(max), @number int, @line int, @must_exit bit;

EXEC herd.read_turn @run_id = 0, @lane = 1, @verdict = @verdict OUTPUT, @change_no = @change_no OUTPUT, @chunk_size = @chunk_size OUTPUT;
EXEC herd.claim @run_id = 0, @worker_id = 0, @lane = 1, @is_shared = 1, @change_no = 0, @chunk_size = 1,
     @task_no = @task_no OUTPUT, @attempt_no = @attempt_no OUTPUT, @verdict = @verdict OUTPUT;
EXEC herd.run_attempt @run_id = 0, @task_no = 0, @attempt_no = 0, @is_shared = 1, @status = @status, @row_count = @row_count, @note = @note,
     @error_number = @number, @error_message = @note, @error_procedure = @note, @error_line = @line, @must_exit = @must_exit;
EXEC herd.run_batch @run_id = 0, @task_no = 0, @attempt_no = 0, @is_transaction = 0, @has_locks = 1, @row_count = @row_count;
