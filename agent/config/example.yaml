# Tidemark's daemon. Every key is optional; configuration.md lists them all.
# Try a change with `agent config check FILE`, then send the daemon SIGHUP.

# These need a restart. The values shown are the defaults.
#socket: /run/tidemark/agent.sock
#state:
#  path: /var/lib/tidemark
#web:
#  listen: ["127.0.0.1:9745"]

# What every job gets unless it says otherwise.
#defaults:
#  concurrencyPolicy: Forbid
#  executionTimeout: 6h
#  onFailure:
#    report:
#      shell:
#        command: logger -p cron.err "$TIDEMARK_JOB_NAME failed"

# To add a job, remove the brackets.
jobs: []
#  - name: nightly-backup
#    command: tar -czf /var/backups/srv.tar.gz /srv  # A string has shell syntax.
#    schedule: "0 4 * * *"
#    timezone: Europe/London
#    onMissed: run-once
#    onFailure:
#      retry: {maximumRetries: 3, initialDelay: 1m}
#
#  - name: refresh-model
#    command: [python3, -m, models.refresh]  # A list is run as it is.
#    schedule: every 15m
#    user: www-data
#    workingDirectory: /srv/models
#    environment: {OMP_NUM_THREADS: 4}
#    maxMemory: 2G

# Jobs that something else runs, as `agent run --name backup -- ./backup.sh`. See watchdog.md.
#watch:
#  - name: backup
#    schedule: "0 2 * * *"
#    onAlert:
#      report:
#        shell:
#          command: logger -p cron.err "$TIDEMARK_JOB_NAME $TIDEMARK_ALERT_SUMMARY"

#include:
#  - jobs.d/*.yaml

# Stop cron from running a crontab before you name it here, or its jobs run twice.
#crontabs:
#  - /etc/crontab
#  - /var/spool/cron/crontabs/*
