-- Whether Agent ends a step at its first failed batch, for each server and build on which that was tried.
CREATE TABLE herd.agent_probe (
    server_build nvarchar(300) NOT NULL CONSTRAINT pk_agent_probe PRIMARY KEY,
    stops_at_error bit NOT NULL
);
