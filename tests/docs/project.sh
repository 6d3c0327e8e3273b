# What the manual's examples take for granted: a user's files and programs, and a daemon. `run` sources
# this in its private view of the host.
# shellcheck shell=bash

stand_in() {
  printf '#!/bin/sh\n%s\n' "${2:-}" >"$1"
  chmod +x "$1"
}

mkdir bin build /etc/tidemark /etc/cron.d
for script in pipeline.sh train.sh build.sh backup.sh bin/pytest; do stand_in "$script"; done
stand_in bin/sudo 'exec "$@"'
stand_in bin/dot 'grep ^digraph'
stand_in bin/ninja 'echo 1.13.0'
sleep 600 &
server=$!
stand_in bin/pidof "echo $server"
echo 'all: ; @true' >Makefile
touch experiment.py
echo 'tasks: [{id: fetch, command: ./train.sh}, {id: bert, command: ./train.sh, dependsOn: [fetch]}]' >train.yaml
echo 'fail-with-body' >.curlrc
echo 'Authorization: Bearer the-token-of-billing' >token-header

useradd --no-log-init --no-create-home app 2>/dev/null || id app >/dev/null
mkdir -p /srv/app
echo '0 1 * * * true' >/srv/app/crontab
echo '0 2 * * * root true' | tee /etc/crontab >/srv/system.cron

echo http://localhost/hook >/etc/tidemark/slack-url
echo the-token-of-billing >/etc/tidemark/billing-token
for name in grid hub; do echo "the-token-of-the-$name" >"/etc/tidemark/$name.token"; done
openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost \
  -keyout /etc/tidemark/hub.key -out /etc/tidemark/hub.pem 2>/dev/null
cat >/etc/tidemark/config.yaml <<END
web:
  authToken: $TOKEN
  appTokens: {billing: {fromFile: billing-token}}
pool: {gpu: 4, memory_mb: 64G}
jobs: [{name: nightly, command: "true"}]
dags: [{name: train, tasks: [{id: fetch, command: "true"}]}]
END

agent daemon &
trap 'kill $(jobs -p); wait' EXIT
timeout 60 sh -c 'until curl -s localhost:9745/healthz >/dev/null; do sleep 0.05; done'
