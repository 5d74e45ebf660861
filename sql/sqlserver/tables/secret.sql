-- The values that scripts take from their launcher's environment, kept for Agent until the run ends.
-- Neither role may read this table.
CREATE TABLE herd.secret (
    run_id int NOT NULL,
    name nvarchar(128) NOT NULL,
    value nvarchar(max) NOT NULL,
    CONSTRAINT pk_secret PRIMARY KEY (run_id, name)
);
