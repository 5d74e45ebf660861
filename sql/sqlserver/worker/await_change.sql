-- An idle worker's wait: until the run changes, or for half a second, after which a retry's delay
-- may have passed or another run may have released a lock.
CREATE PROCEDURE herd.await_change
    @run_id int,
    @change_no bigint
AS
SET NOCOUNT ON;

DECLARE @looks int = 0;

WHILE @looks < 5
BEGIN
    WAITFOR DELAY '00:00:00.100';
    SELECT @looks = CASE WHEN change_no = @change_no THEN @looks + 1 ELSE 5 END FROM herd.run WHERE run_id = @run_id;
    IF @@ROWCOUNT = 0
        RETURN;
END;
