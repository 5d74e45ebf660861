-- One row: the version of everything in this schema.
CREATE TABLE herd.schema_version (
    version int NOT NULL CONSTRAINT pk_schema_version PRIMARY KEY
);
