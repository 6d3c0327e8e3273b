pool: {cpu_slots: 2, memory_mb: 4096}
defaults: {workingDirectory: /}
tasks:
  - {id: first, command: sleep 0.1}
  - {id: broken, command: "false", dependsOn: [first]}
  - {id: never, command: "true", dependsOn: [broken]}
