-- The locks held now, by any run. The key is what keeps two tasks with one lock apart.
-- Writers take the application lock herd.held_lock first, so that two runs swapping locks cannot deadlock.
CREATE TABLE herd.held_lock (
    lock_name nvarchar(300) NOT NULL CONSTRAINT pk_held_lock PRIMARY KEY,
    run_id int NOT NULL,
    task_no int NOT NULL
);
