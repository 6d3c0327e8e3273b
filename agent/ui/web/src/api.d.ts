// The parts of the API's answers that the pages read. The manual says what each means.
declare namespace Api {
  type Figure = number | null;
  type SeriesPoint = [time: number, cpuPercent: number, rss: number, memory: number];

  interface Process {
    id: number;
    parent_id: number | null;
    pid: number;
    name: string;
    command: string;
    start_seconds: number;
    end_seconds: Figure;
    exit_code: Figure;
    signal: Figure;
    oom_killed: boolean;
    cpu_seconds: number;
    max_memory_bytes: number;
    peak_share_bytes: number;
    rss_bytes?: Figure;
    cpu_percent?: Figure;
  }

  interface Program {
    name: string;
    processes: number;
    cpu_seconds: number;
    max_rss_bytes: number;
    peak_share_bytes: number;
  }

  interface Resources {
    source: "ebpf" | "proc";
    exact: boolean;
    inexact_reasons: string[];
    notes: string[];
    cpu_total_seconds: Figure;
    cpu_system_seconds: Figure;
    max_memory_bytes: number;
    max_memory_at_seconds: Figure;
    max_memory_shared_bytes: number;
    suggested_memory_bytes: number;
    processes: number;
    threads: Figure;
    survivors: number;
    oom_kills: Figure;
    detail_complete: boolean;
    series?: SeriesPoint[];
    programs?: Program[];
    top_processes?: Process[];
    workers?: Workers | null;
  }

  interface Run {
    run_id: string;
    command?: string[];
    trigger?: string;
    attempt?: number;
    outcome: string;
    exit_code?: Figure;
    signal?: Figure;
    limit?: string | null;
    error?: string | null;
    started_at: string;
    duration: Figure;
    resources: Resources | null;
  }

  type Spread = { mean: number; max: number } | null;

  interface Runs {
    runs: Run[];
    stats: {
      runs: number;
      success: number;
      failure: number;
      duration_seconds: Spread;
      cpu_seconds: Spread;
      max_memory_bytes: Spread;
    };
  }

  interface JobResources {
    live: { run_id: string; started_at: string; series: SeriesPoint[] }[];
  }

  interface Logs {
    run_id: string;
    running: boolean;
    stdout: string;
    stderr: string;
    dropped_bytes: number;
  }

  interface Job {
    name: string;
    owner: number;
    origin: string;
    command: string[] | string | null;
    schedule: string | null;
    enabled: boolean;
    paused: boolean;
    monitored: boolean;
    next_run: string | null;
    running: number;
    running_resources: { cpu_percent: number; memory_bytes: number } | null;
    conditions: Condition[];
    silenced_until: string | null;
    last_run: { run_id: string; outcome: string; started_at: string; duration: Figure } | null;
    details: { file?: string; line?: number; why_unscheduled?: string | null } | null;
  }

  interface Condition {
    condition: string;
    since: string;
    detail: string;
    run_id: string | null;
    from_baseline: boolean;
  }

  interface Alert {
    id: string;
    job: string;
    owner: number;
    origin: string;
    at: string;
    alert: string;
    detail: string;
    run: { run_id: string; peak: { name: string; bytes: number }[] | null } | null;
    undelivered: string[];
  }

  interface Alerts {
    open: (Condition & {
      job: string;
      owner: number;
      origin: string;
      silenced_until: string | null;
    })[];
    alerts: Alert[];
  }

  type Amounts = Record<string, number>;

  interface Dag extends Job {
    tasks: { id: string; depends_on: string[]; cost: Figure }[];
  }

  interface DagRuns extends Runs {
    live: { run_id: string; started_at: string }[];
  }

  interface Task extends Omit<Run, "started_at"> {
    state: string;
    why: string | null;
    depends_on: string[];
    needs: Amounts;
    attempts: number;
    resumed: boolean;
    started_at: string | null;
  }

  interface DagRun {
    name: string;
    state: string;
    started_at: string;
    finished_at: string | null;
    duration: Figure;
    estimated_seconds_left?: Figure;
    live?: boolean;
    run?: Run | null;
    pool?: Record<string, Figure>;
    peak_utilization?: Amounts;
    peak_memory_bytes?: Figure;
    critical_path?: string[];
    notes?: string[];
    timeline?: { columns: string[]; rows: number[][] };
    tasks?: Record<string, Task>;
  }

  interface Claim {
    label: string | null;
    needs: Amounts;
    asked_at: string;
    granted_at: string | null;
    why?: string;
  }

  interface LocalPool {
    resources: Record<string, { capacity: number; allocated: number; wanted: number }>;
    holders: Claim[];
    waiters: Claim[];
  }

  interface NodeLoad {
    host: string;
    cpu: { scope: string; count: number; percent: Figure };
    memory: { scope: string; total_bytes: Figure; used_bytes: Figure; percent: Figure };
  }

  interface Node extends NodeLoad {
    daemon: { cpu_percent: Figure; rss_bytes: Figure };
  }

  interface NodeHistory {
    enabled: boolean;
    interval: number;
    points: [time: number, cpuPercent: Figure, usedBytes: Figure][];
  }

  interface Worker {
    tid: number;
    name: string;
    program: string;
    cpu_seconds: number;
    wait_seconds: Figure;
    percent: number;
    level: string;
    note: string;
  }

  interface CpuRow {
    kind: string;
    label: string;
    threads: Figure;
    cpu_seconds: number;
    share_percent: number;
    even_seconds: Figure;
    bars: { tid: number; cpu_seconds: number; level: string }[];
    hottest: { tid: number; ratio: Figure; extra_seconds: number } | null;
    skewed: boolean;
    note: string | null;
  }

  interface CpuRows {
    span_seconds: number;
    rows: CpuRow[];
  }

  interface Workers extends CpuRows {
    verdict: string;
    severity: "warning" | "info" | "ok";
    headline: string;
    detail: string[];
    advice: string | null;
    command: string | null;
    count: number;
    helpers: number;
    busiest: Worker[];
    rest: { count: number; min_percent: number; max_percent: number } | null;
  }

  interface LiveWorkers {
    run_id: string;
    started_at: string;
    state: "reading" | "paused" | "waiting" | "unmonitored" | "finished";
    first_look: boolean;
    read_at: Figure;
    next_read_seconds: Figure;
    workers: Workers | null;
    since_opened: CpuRows | null;
    since_start: CpuRows | null;
    chart: [time: number, cpu: Figure, kernel: Figure, busiest: Figure, others: Figure][];
    processes: Process[];
    programs: Program[];
  }

  interface Aged {
    state: "fresh" | "stale" | "absent" | "error";
    age_seconds: Figure;
    message: string;
  }

  /** Other systems post these records, and may leave out any part. */
  type Posted<T> = { [Key in keyof T]: Posted<T[Key]> } | null;
  type OrError<T> = Posted<T & { error?: string }>;
  type JobCounts = { running: number; idle: number; held: Figure };
  type SampledJobs = { running_jobs: number; pending_jobs: number; pending_nodes: number };

  interface Reading {
    unit: string | null;
    error?: string;
    slots: Posted<{ total: number; claimed: number; by_state: Record<string, number> }>;
    cores: Posted<{ total: number; claimed: number }>;
    queue: OrError<JobCounts & { busiest: (JobCounts & { name: string })[] }>;
  }

  interface Pool extends Aged {
    name: string;
    fullness: Figure;
    fullness_of: string | null;
    idle_ahead: Figure;
    reading: Reading | null;
    sample: {
      node: string | null;
      job: string | null;
      machine: OrError<SampledJobs>;
      account: OrError<SampledJobs & { oldest_pending_seconds: Figure }>;
    } | null;
  }

  interface WholePool extends Pool {
    queues: string[];
    history?: [time: number, fullness: Figure, idle: Figure, running: Figure][];
  }

  interface QueueWorkers extends Aged {
    waiting: Figure;
    oldest_waiting_seconds: Figure;
    running: Figure;
    started_last_hour: Figure;
    started_last_day: Figure;
    median_wait_seconds: Figure;
    p90_wait_seconds: Figure;
    ended_last_day: Record<string, number> | null;
  }

  interface Queue {
    name: string;
    pool: Pool | null;
    pool_message: string;
    workers: QueueWorkers;
  }

  interface FleetNode extends Aged {
    name: string;
    self: boolean;
    node: Posted<NodeLoad>;
    jobs: Posted<{
      total: number;
      running: number;
      failing: number;
      alerting: number;
      problems: { name: string; problem: string }[];
    }>;
  }
}
