-- One row: the version of the tables, a hash of the procedures and views, and which sqlherd put those here.
CREATE TABLE herd.schema_version (
    version int NOT NULL CONSTRAINT pk_schema_version PRIMARY KEY,
    module_hash nvarchar(64) NULL,
    program_version nvarchar(40) NULL
);
