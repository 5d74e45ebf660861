-- A watcher's poll: the run, and if it has changed since @since, the tasks and attempts that have.
-- Rows are copied before they are sent, so that a slow or sleeping client holds no lock on the log.
CREATE PROCEDURE herd.read_changes
    @run_id int,
    @since bigint
AS
SET NOCOUNT ON;
SET DEADLOCK_PRIORITY LOW;

SELECT s.*, CASE WHEN APPLOCK_TEST('public', CONCAT(N'herd.supervisor.', @run_id), 'Exclusive', 'Session') = 0 THEN 1 ELSE 0 END AS is_supervised
FROM herd.run_summary AS s
WHERE s.run_id = @run_id;

IF NOT EXISTS (SELECT 1 FROM herd.run WHERE run_id = @run_id AND change_no > @since)
    RETURN;

DECLARE @tasks TABLE (
    task_no int NOT NULL, name nvarchar(400) NOT NULL, start_order int NOT NULL, status varchar(9) NOT NULL, skip_reason varchar(7) NULL,
    attempt_count int NOT NULL, is_transaction bit NOT NULL, is_repeat bit NOT NULL, not_before datetime2(3) NULL);
DECLARE @attempts TABLE (
    task_no int NOT NULL, attempt_no int NOT NULL, status varchar(9) NOT NULL, lane int NOT NULL, session_id int NOT NULL,
    started_at datetime2(3) NOT NULL, ended_at datetime2(3) NULL, row_count bigint NULL, error_number int NULL,
    error_message nvarchar(max) NULL, error_procedure nvarchar(300) NULL, error_line int NULL, note nvarchar(max) NULL,
    killed_by nvarchar(128) NULL, rerun_by nvarchar(128) NULL);

-- The hints keep a plan made for the first poll, which reads everything, from being used for the rest.
INSERT @tasks
SELECT task_no, name, start_order, status, skip_reason, attempt_count, is_transaction, is_repeat, not_before
FROM herd.task WITH (INDEX (ix_task_change))
WHERE run_id = @run_id AND change_no > @since;

INSERT @attempts
SELECT task_no, attempt_no, status, lane, session_id, started_at, ended_at, row_count, error_number, error_message,
       error_procedure, error_line, note, killed_by, rerun_by
FROM herd.attempt WITH (INDEX (ix_attempt_change))
WHERE run_id = @run_id AND change_no > @since;

SELECT * FROM @tasks;
SELECT * FROM @attempts;
