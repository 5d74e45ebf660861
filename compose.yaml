# SQL Server with Agent on, for the live tests; docs/testing.md has the commands.
# Starting it accepts Microsoft's licence for the Developer edition.
services:
  sqlserver:
    image: mcr.microsoft.com/mssql/server:2022-latest
    environment:
      ACCEPT_EULA: "Y"
      MSSQL_AGENT_ENABLED: "true"
      MSSQL_SA_PASSWORD: Only-for-tests-1
    ports:
      - 127.0.0.1:14330:1433
    healthcheck:
      # Healthy once Agent has connected.
      test:
        - CMD-SHELL
        - >-
          /opt/mssql-tools18/bin/sqlcmd -C -b -U sa -P "$$MSSQL_SA_PASSWORD" -Q
          "IF NOT EXISTS (SELECT 1 FROM sys.dm_exec_sessions WHERE program_name LIKE 'SQLAgent - Generic Refresher%') THROW 50000, 'no Agent', 1"
      interval: 3s
      retries: 60
