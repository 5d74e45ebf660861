-- The tasks that must succeed for a gate to open.
CREATE TABLE herd.gate_member (
    run_id int NOT NULL,
    task_no int NOT NULL,
    gate_no int NOT NULL,
    CONSTRAINT pk_gate_member PRIMARY KEY (run_id, task_no, gate_no)
);
