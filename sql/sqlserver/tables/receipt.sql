-- The last write of a task's own transaction, so it exists exactly when the work does. A repeat's
-- becomes final with its last batch. It has no foreign key, which would lock other tables meanwhile.
CREATE TABLE herd.receipt (
    run_id int NOT NULL,
    task_no int NOT NULL,
    attempt_no int NOT NULL,
    row_count bigint NULL,
    is_final bit NOT NULL,
    CONSTRAINT pk_receipt PRIMARY KEY (run_id, task_no, attempt_no)
);
