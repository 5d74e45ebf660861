-- One `needs` pattern. Its waiters start when none of its members is unmet, and are skipped when
-- it is broken by a member that ended without success.
CREATE TABLE herd.gate (
    run_id int NOT NULL,
    gate_no int NOT NULL,
    unmet int NOT NULL CONSTRAINT ck_gate_unmet CHECK (unmet >= 0),
    is_broken bit NOT NULL CONSTRAINT df_gate_is_broken DEFAULT 0,
    CONSTRAINT pk_gate PRIMARY KEY (run_id, gate_no)
);
