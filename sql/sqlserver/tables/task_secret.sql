-- The variables whose values a script takes from the environment.
CREATE TABLE herd.task_secret (
    run_id int NOT NULL,
    task_no int NOT NULL,
    name nvarchar(128) NOT NULL,
    CONSTRAINT pk_task_secret PRIMARY KEY (run_id, task_no, name)
);
