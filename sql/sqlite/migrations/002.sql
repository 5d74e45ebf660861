-- From version 1 to 2.
ALTER TABLE task ADD COLUMN kind TEXT NOT NULL DEFAULT 'sql' CHECK (kind IN ('sql', 'script'));
ALTER TABLE attempt ADD COLUMN error_file TEXT;
ALTER TABLE attempt ADD COLUMN error_line INTEGER;

UPDATE task SET kind = 'script' WHERE (run_id, task_no) IN (SELECT run_id, task_no FROM task_work WHERE batches IS NOT NULL);

-- The program then rewrites each value.
ALTER TABLE task_work RENAME COLUMN batches TO layout;
