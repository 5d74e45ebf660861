-- Raises error 51000, which sqlherd shows as a wrong call. THROW reads % as a format.
CREATE PROCEDURE herd.refuse
    @message nvarchar(max)
AS
DECLARE @text nvarchar(2048) = REPLACE(LEFT(@message, 1000), N'%', N'%%');
THROW 51000, @text, 1;
