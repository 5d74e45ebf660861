:setvar Prefix Archive
SET NOCOUNT ON;
GO
CREATE TABLE dbo.$(Prefix)$(Year) (OrderId int NOT NULL PRIMARY KEY);
GO
INSERT dbo.$(Prefix)$(Year) (OrderId)
SELECT TOP (100) o.OrderId FROM dbo.Orders AS o
WHERE NOT EXISTS (SELECT 1 FROM dbo.$(Prefix)$(Year) AS a WHERE a.OrderId = o.OrderId);
GO 3
