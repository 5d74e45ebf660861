-- The locks that a task takes when it is claimed: its plan's `lock`, and one for each row of the
-- classic status table that its procedures write.
CREATE TABLE herd.task_lock (
    run_id int NOT NULL,
    task_no int NOT NULL,
    lock_name nvarchar(300) NOT NULL,
    status_row nvarchar(128) NULL,
    CONSTRAINT pk_task_lock PRIMARY KEY (run_id, task_no, lock_name)
);
