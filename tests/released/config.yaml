socket: agent.sock
state: {path: state, retention: 36500d}
web:
  listen: ["127.0.0.1:9745"]
  authToken: the-token-of-the-test
pool: {cpu_slots: 2, memory_mb: 4096, licence: 1}
defaults: {workingDirectory: /}
jobs:
  - {name: ok, command: "echo out; echo err >&2; printf '\\377\\n'; sleep 0.3 | cat", schedule: "0 4 30 2 *"}
  - name: fails
    command: echo why >&2; exit 3
    onFailure: {report: {webhook: {url: "http://127.0.0.1:9746/failure"}}}
    onAlert: {report: {webhook: {url: "http://127.0.0.1:9746/alert"}}}
  - {name: unmonitored, command: "true", monitorResources: false}
  - {name: timed-out, command: sleep 9, executionTimeout: 0.2s}
  - {name: licensed, command: "true", resources: {licence: 1}}
  - {name: unstartable, command: [/no/such/program]}
  - {name: paused, command: "true", schedule: "0 4 30 2 *"}
  - {name: spooled, command: "sleep 0.5; echo late"}
watch:
  - {name: named, expect: done}
batchPools:
  - {name: far, source: sample, queuePrefix: far-}
dags:
  - name: pipe
    tasks:
      - {id: first, command: echo one}
      - {id: broken, command: "false", dependsOn: [first]}
      - {id: never, command: "true", dependsOn: [broken]}
