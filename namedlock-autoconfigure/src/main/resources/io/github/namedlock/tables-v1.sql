-- The tables of namedlock, format version 1, for MySQL and MariaDB. It is safe to run this again.
-- All times are in UTC. A key is a digest, and the column "job" beside it is for people to read.

-- One row for each run of a job, or for each part of a split run.
CREATE TABLE IF NOT EXISTS namedlock_run (
  run_key      CHAR(32) CHARACTER SET ascii NOT NULL, -- the job's lock names, schedule and id
  run_number   BIGINT NOT NULL,
  part         SMALLINT NOT NULL,
  parts        SMALLINT NOT NULL,
  job_key      CHAR(32) CHARACTER SET ascii NOT NULL,
  schedule_key CHAR(32) CHARACTER SET ascii NOT NULL,
  job          TEXT NULL,
  due          DATETIME(6) NOT NULL,
  by_hand      SMALLINT NOT NULL,
  state        VARCHAR(16) CHARACTER SET ascii NOT NULL,
  attempt      INT NOT NULL,
  not_before   DATETIME(6) NOT NULL,                  -- when any node may start a waiting run
  running_name VARCHAR(64) NOT NULL,                  -- a lock that is held while the run is alive
  node         TEXT NULL,
  started      DATETIME(6) NULL,
  ended        DATETIME(6) NULL,
  outcome      VARCHAR(16) CHARACTER SET ascii NULL,
  failure      TEXT NULL,
  lost_on      TEXT NULL,                             -- the node of the latest attempt that was lost
  PRIMARY KEY (run_key, run_number, part),
  KEY by_job (job_key, due),
  KEY by_state (state),
  KEY by_due (due, run_key)
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4;

-- One row for each job that has ever been paused.
CREATE TABLE IF NOT EXISTS namedlock_pause (
  job_key CHAR(32) CHARACTER SET ascii NOT NULL PRIMARY KEY,
  job     TEXT NULL,
  resumed DATETIME(6) NULL                            -- NULL while the job is paused
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4;

-- One row for each cron schedule of a job. No run from before it was registered counts as missed.
CREATE TABLE IF NOT EXISTS namedlock_schedule (
  schedule_key CHAR(32) CHARACTER SET ascii NOT NULL PRIMARY KEY,
  job          TEXT NULL,
  registered   DATETIME(6) NOT NULL
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4;

CREATE TABLE IF NOT EXISTS namedlock_token (
  id         SMALLINT NOT NULL PRIMARY KEY,
  last_token BIGINT NOT NULL
) ENGINE = InnoDB;

-- Counting starts at the time in microseconds, so tokens go on rising if the table is made anew.
INSERT IGNORE INTO namedlock_token (id, last_token)
  VALUES (1, TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)));

CREATE TABLE IF NOT EXISTS namedlock_format (
  id      SMALLINT NOT NULL PRIMARY KEY,
  version INT NOT NULL
) ENGINE = InnoDB;

INSERT IGNORE INTO namedlock_format (id, version) VALUES (1, 1);
