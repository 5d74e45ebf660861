-- Installs or upgrades sqlherd's schema in the current database, in one transaction.
SET XACT_ABORT, NOCOUNT, ANSI_NULLS, QUOTED_IDENTIFIER ON;

DECLARE @installed int, @result int, @live int,
        @has_msdb bit = CASE WHEN CAST(SERVERPROPERTY('EngineEdition') AS int) IN (5, 6, 11, 12) THEN 0 ELSE 1 END;

BEGIN TRANSACTION;
EXEC @result = sys.sp_getapplock @Resource = N'herd.admit', @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 120000;
IF @result < 0
    THROW 51003, N'Another install, or a launch, has held the schema for over two minutes.', 1;

IF OBJECT_ID(N'herd.schema_version') IS NOT NULL
    EXEC sys.sp_executesql
        N'SELECT @installed = MAX(version) FROM herd.schema_version; SELECT @live = MAX(run_id) FROM herd.run WHERE status IN (''running'', ''paused'');',
        N'@installed int OUTPUT, @live int OUTPUT', @installed = @installed OUTPUT, @live = @live OUTPUT;

IF @installed > herd_version
    THROW 51003, N'The schema here is newer than this sqlherd. Use a newer sqlherd.', 1;

IF @installed = herd_version AND OBJECT_ID(N'herd.work') IS NOT NULL
BEGIN
    COMMIT;
    RETURN;
END;
IF @live IS NOT NULL
    THROW 51003, N'The schema is not upgraded under a live run. Let it end, or stop it with the sqlherd that launched it.', 1;
IF @installed IS NULL AND EXISTS (SELECT 1 FROM sys.objects WHERE schema_id = SCHEMA_ID(N'herd'))
    THROW 51003, N'This database already has a schema named herd, with objects that are not sqlherd''s.', 1;

IF SCHEMA_ID(N'herd') IS NULL
    EXEC (N'CREATE SCHEMA herd AUTHORIZATION dbo;');
IF DATABASE_PRINCIPAL_ID(N'herd_watcher') IS NULL
    CREATE ROLE herd_watcher;
IF DATABASE_PRINCIPAL_ID(N'herd_operator') IS NULL
    CREATE ROLE herd_operator;

-- {drop modules}

-- {create}

GRANT SELECT ON SCHEMA::herd TO herd_watcher;
GRANT SELECT ON SCHEMA::herd TO herd_operator;
GRANT EXECUTE ON herd.read_changes TO herd_watcher;

-- The denial binds a member of db_owner too, so it is lifted for this one write.
REVOKE INSERT, UPDATE, DELETE ON SCHEMA::herd FROM public;
DELETE herd.schema_version;
INSERT herd.schema_version (version) VALUES (herd_version);
DENY INSERT, UPDATE, DELETE ON SCHEMA::herd TO public;
COMMIT;
