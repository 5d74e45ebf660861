-- A batch with no client: make this the step of a scheduled Agent job. The step fails if the run does.
DECLARE @run_id int;

EXEC herd.create_run @name = N'nightly', @parallel = 4, @run_id = @run_id OUTPUT;
EXEC herd.add_task @run_id = @run_id, @name = N'totals', @transaction = 1, @timeout_seconds = 1800,
     @sql = N'UPDATE dbo.Orders SET Total = Quantity * Price WHERE Total IS NULL';
EXEC herd.add_task @run_id = @run_id, @name = N'old errors', @sql = N'DELETE dbo.ErrorLog';
EXEC herd.add_task @run_id = @run_id, @name = N'missing mail',
     @sql = N'INSERT dbo.ErrorLog SELECT Id, ''Email'', ''required'' FROM dbo.Customer WHERE Email IS NULL';
EXEC herd.add_need @run_id = @run_id, @task = N'missing mail', @needs = N'old errors';

EXEC herd.start_run @run_id = @run_id;
EXEC herd.wait_run @run_id = @run_id;
