-- Deletes the values that a run kept for Agent.
CREATE PROCEDURE herd.forget_secrets
    @run_id int
AS
UPDATE herd.run SET has_secrets = 0 WHERE run_id = @run_id AND has_secrets = 1;
IF @@ROWCOUNT = 1
    DELETE herd.secret WHERE run_id = @run_id;
