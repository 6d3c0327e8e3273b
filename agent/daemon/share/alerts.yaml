# Alerting rules for Prometheus. Name this file under rule_files.
groups:
  - name: tidemark
    rules:
      # Every other rule falls silent while the daemon cannot be scraped.
      - alert: TidemarkDown
        expr: up == 0 and on (job, instance) last_over_time(tidemark_agent_info[7d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The daemon at {{ $labels.instance }} does not answer"
      # increase() does not count a series' first value. The second half is for a job that is new
      # on a daemon that was scraped before, and fails at once.
      - alert: TidemarkJobFailed
        expr: >
          sum without (outcome) (
            increase({__name__=~"tidemark_(job|dag)_runs_total", outcome=~"failure|timeout|interrupted"}[15m]) > 0
            or (tidemark_job_runs_total{outcome=~"failure|timeout|interrupted"} > 0
                unless tidemark_job_runs_total offset 15m
                and on (job, instance) tidemark_agent_info offset 15m))
        labels: {severity: warning}
        annotations:
          summary: "{{ or $labels.job_name $labels.dag_name }} has failed in the last 15 minutes"
      - alert: TidemarkJobUnwell
        expr: >
          {__name__=~"tidemark_(job|dag)_condition"}
          unless ignoring (condition) {__name__=~"tidemark_(job|dag)_silenced"}
        labels: {severity: warning}
        annotations:
          summary: "The watchdog has {{ $labels.condition }} open on {{ or $labels.job_name $labels.dag_name }}"
      - alert: TidemarkJobOverdue
        expr: time() - {__name__=~"tidemark_(job|dag)_next_run_timestamp_seconds"} > 120
        labels: {severity: critical}
        annotations:
          summary: "{{ or $labels.job_name $labels.dag_name }} is due, and the daemon has not started it"
      - alert: TidemarkJobMemoryDoubled
        expr: >
          tidemark_job_last_run_max_memory_bytes > 2 * max_over_time(tidemark_job_last_run_max_memory_bytes[7d] offset 1h)
          and tidemark_job_last_run_max_memory_bytes > 256 * 1024 * 1024
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} took {{ $value | humanize1024 }}B, twice its most of the week"
      - alert: TidemarkLedgerUnwritable
        expr: tidemark_ledger_unwritten_runs > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Finished runs are not being stored; the disk may be full"
      - alert: TidemarkStateDamaged
        expr: tidemark_state_damaged_files > 0
        labels: {severity: critical}
        annotations:
          summary: "History was lost to a damaged file; see the log, then empty the state's folder 'damaged'"
      - alert: TidemarkReloadFailed
        expr: tidemark_config_last_reload_successful == 0
        labels: {severity: warning}
        annotations:
          summary: "The daemon refused its new configuration, and runs on the old one"
      - alert: TidemarkReportsFailing
        expr: increase(tidemark_report_failures_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.reporter }} reporter could not deliver"
      - alert: TidemarkReportsWaiting
        expr: tidemark_reports_waiting > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "Reports have waited for their reporter for 15 minutes"
      - alert: TidemarkNotExact
        expr: tidemark_agent_info{source="proc"}
        labels: {severity: info}
        annotations:
          summary: "The daemon has no eBPF; agent doctor says why"
