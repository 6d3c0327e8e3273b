// The statements that make a ledger, and those that bring an older one up to date.

#include "store/ledger/ledger_file.h"

namespace tidemark {

const char* const kSchema = R"(
  BEGIN;
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY, owner INTEGER NOT NULL, origin TEXT NOT NULL, name TEXT NOT NULL,
    history TEXT NOT NULL, bytes INTEGER NOT NULL DEFAULT 0, UNIQUE (owner, origin, name));
  CREATE TABLE runs (
    job INTEGER NOT NULL REFERENCES jobs, number INTEGER NOT NULL, run_id TEXT NOT NULL,
    started_at REAL NOT NULL, bytes INTEGER NOT NULL,
    summary TEXT NOT NULL, series TEXT NOT NULL, lists TEXT NOT NULL, output TEXT NOT NULL,
    UNIQUE (job, number), UNIQUE (job, run_id));
  CREATE TRIGGER run_added AFTER INSERT ON runs
    BEGIN UPDATE jobs SET bytes = bytes + new.bytes WHERE id = new.job; END;
  CREATE TRIGGER run_pruned AFTER DELETE ON runs
    BEGIN UPDATE jobs SET bytes = bytes - old.bytes WHERE id = old.job; END;
  CREATE INDEX runs_by_age ON runs (started_at);
  CREATE TABLE watches (
    owner INTEGER NOT NULL, origin TEXT NOT NULL, name TEXT NOT NULL,
    declaration TEXT NOT NULL, timing TEXT NOT NULL, state TEXT NOT NULL,
    UNIQUE (owner, origin, name));
  CREATE TABLE baselines (
    owner INTEGER NOT NULL, origin TEXT NOT NULL, name TEXT NOT NULL, successes TEXT NOT NULL,
    UNIQUE (owner, origin, name));
  CREATE TABLE alerts (
    owner INTEGER NOT NULL, origin TEXT NOT NULL, name TEXT NOT NULL,
    id TEXT PRIMARY KEY, at REAL NOT NULL, alert TEXT NOT NULL, detail TEXT NOT NULL,
    recovered_from TEXT NOT NULL, run TEXT NOT NULL);
  CREATE INDEX alerts_by_job ON alerts (owner, name, id);
  CREATE TABLE outbox (
    owner INTEGER NOT NULL, origin TEXT NOT NULL, name TEXT NOT NULL,
    id TEXT PRIMARY KEY, event TEXT NOT NULL, reporter TEXT NOT NULL, alert_id TEXT NOT NULL,
    posted_at REAL NOT NULL, content TEXT NOT NULL);
  CREATE TABLE boot (id TEXT PRIMARY KEY);
  CREATE TABLE host_reports (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL, received_at REAL NOT NULL, bytes INTEGER NOT NULL,
    point TEXT, record TEXT NOT NULL);
  CREATE INDEX host_reports_of_key ON host_reports (key, id, bytes);
  CREATE TABLE report_parts (
    key TEXT NOT NULL, part TEXT NOT NULL, received_at REAL NOT NULL, interval REAL,
    body TEXT NOT NULL, PRIMARY KEY (key, part));
  CREATE TABLE queue_workers (
    source TEXT NOT NULL, queue TEXT NOT NULL, id TEXT NOT NULL, noted_at REAL NOT NULL,
    submitted_at REAL NOT NULL, started_at REAL, finished_at REAL, status TEXT, domain TEXT,
    PRIMARY KEY (source, queue, id)) WITHOUT ROWID;
  CREATE TABLE pool_samples (
    source TEXT NOT NULL, queue TEXT NOT NULL, sampled_at REAL NOT NULL, sample TEXT NOT NULL,
    PRIMARY KEY (source, queue));
  PRAGMA user_version = 1;
  COMMIT;
)";

const char* const kToFormat2 = R"(
  CREATE TABLE IF NOT EXISTS commits (count INTEGER NOT NULL);
  PRAGMA user_version = 2;
)";

}  // namespace tidemark
