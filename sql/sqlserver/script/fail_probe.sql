-- The second batch of the probe of Agent, whose first batch fails. If this is reached, Agent did not stop there.
CREATE PROCEDURE herd.fail_probe
    @worker_id int
AS
SET NOCOUNT, XACT_ABORT ON;

IF EXISTS (SELECT 1
           FROM herd.worker AS w
           JOIN herd.run_access AS x ON x.run_id = w.run_id
           WHERE w.worker_id = @worker_id AND w.purpose = 'probe' AND w.state = 'requested' AND x.may_work = 1)
    EXEC herd.record_probe @stops_at_error = 0;
