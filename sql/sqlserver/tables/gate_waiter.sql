-- The tasks that wait for a gate to open.
CREATE TABLE herd.gate_waiter (
    run_id int NOT NULL,
    gate_no int NOT NULL,
    task_no int NOT NULL,
    CONSTRAINT pk_gate_waiter PRIMARY KEY (run_id, gate_no, task_no)
);
