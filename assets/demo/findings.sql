SELECT Rule, count(*), 'customer ' || min(CustomerId) || ', ' || ColumnName || ' = ' || quote(Value) FROM ErrorLog GROUP BY Rule ORDER BY Rule
