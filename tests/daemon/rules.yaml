# For `promtool test rules`. Each series has a value a minute.
rule_files: [../../agent/daemon/share/alerts.yaml]
tests:
  - name: a first timeout, a DAG's failure, and a new job that fails at once
    interval: 1m
    input_series:
      - {series: 'tidemark_agent_info{instance="a"}', values: 1x60}
      - {series: 'tidemark_job_runs_total{instance="a", job_name="slow", outcome="timeout"}', values: 0x20 1x40}
      - {series: 'tidemark_dag_runs_total{instance="a", dag_name="graph", outcome="failure"}', values: 0x20 1x40}
      - {series: 'tidemark_job_runs_total{instance="a", job_name="new", outcome="failure"}', values: _x21 1x40}
      - {series: 'tidemark_job_runs_total{instance="a", job_name="old", outcome="failure"}', values: 5x60}
    alert_rule_test:
      - {alertname: TidemarkJobFailed, eval_time: 5m}
      - alertname: TidemarkJobFailed
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: a, job_name: slow, severity: warning}
            exp_annotations: {summary: slow has failed in the last 15 minutes}
          - exp_labels: {instance: a, dag_name: graph, severity: warning}
            exp_annotations: {summary: graph has failed in the last 15 minutes}
          - exp_labels: {instance: a, job_name: new, severity: warning}
            exp_annotations: {summary: new has failed in the last 15 minutes}
      - {alertname: TidemarkJobFailed, eval_time: 45m}

  - name: a daemon that is down, and comes back with the same counts
    interval: 1m
    input_series:
      - {series: 'up{instance="a"}', values: 1x20 0x29 1x20}
      - {series: 'up{instance="another exporter"}', values: 0x70}
      - {series: 'tidemark_agent_info{instance="a"}', values: 1x20 stale _x29 1x20}
      - {series: 'tidemark_job_runs_total{instance="a", job_name="old", outcome="failure"}', values: 5x20 stale _x29 5x20}
    alert_rule_test:
      - alertname: TidemarkDown
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: The daemon at a does not answer}
      - {alertname: TidemarkDown, eval_time: 55m}
      - {alertname: TidemarkJobFailed, eval_time: 55m}

  - name: conditions, less those of silenced jobs, and a start that is overdue
    interval: 1m
    input_series:
      - {series: 'tidemark_dag_condition{dag_name="graph", condition="slow"}', values: 1x5}
      - {series: 'tidemark_job_condition{job_name="quiet", condition="missed"}', values: 1x5}
      - {series: 'tidemark_job_silenced{job_name="quiet"}', values: 1x5}
      - {series: 'tidemark_dag_next_run_timestamp_seconds{dag_name="graph"}', values: 60x5}
      - {series: 'tidemark_job_next_run_timestamp_seconds{job_name="quiet"}', values: 3600x5}
    alert_rule_test:
      - alertname: TidemarkJobUnwell
        eval_time: 5m
        exp_alerts:
          - exp_labels: {dag_name: graph, condition: slow, severity: warning}
            exp_annotations: {summary: The watchdog has slow open on graph}
      - alertname: TidemarkJobOverdue
        eval_time: 5m
        exp_alerts:
          - exp_labels: {dag_name: graph, severity: critical}
            exp_annotations: {summary: "graph is due, and the daemon has not started it"}
