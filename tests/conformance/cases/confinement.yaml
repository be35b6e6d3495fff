# Each interface passes on the sandbox, the limits and the host's descriptors.
# tests/sandbox and tests/limits have the rules themselves.

- name: capabilities-name-the-sandbox
  systems: [unix]
  call: capabilities
  expect: {sandbox: {any: [namespaces, landlock, seatbelt, none]}}

- name: sandbox
  systems: [unix]
  steps:
    - {do: make_file, fields: {path: inner, folder: true}}
    - run: {command: "echo -n x >mine; { echo -n x >../marker; } 2>&-; true", cwd: "{{dir}}/inner", sandbox: true}
      expect: {exit_code: 0, sandbox: {any: [namespaces, landlock, seatbelt]}}
      files: {inner/mine: x}
      never: [marker]
    - {run: {fixture: exit=0}, expect: {sandbox: null}}

- name: sandbox-with-keys
  systems: [unix]
  steps:
    - {do: make_file, fields: {path: inner, folder: true}}
    - {start: {fixture: "serve=inner/address mark=ready hang", grace_ms: 0}, as: server, await: {ready: x}}
    - {run: {command: "a=$(<inner/address); : </dev/tcp/${a/://}", sandbox: true}, expect: {exit_code: 1, stderr: {contains: /dev/tcp/127}}}
    - {call: render, expect: {body: {contains: sandbox}}}
    - run:
        command: "a=$(<inner/address); : </dev/tcp/${a/://} && touch inner/connected; touch marker"
        sandbox: {write: [inner], network: true, unix_sockets: false}
      files: {inner/connected: ""}
      never: [marker]
    - {call: job.stop, job: server}

- name: bad-sandbox
  systems: [unix]
  steps:
    - {run: {fixture: mark=marker, sandbox: {write: [no-such-folder]}}, error: {message: {contains: no-such-folder}}}
    - {run: {fixture: mark=marker, sandbox: {wirte: ["."]}}, error: {kind: type, message: {contains: wirte}}}
    - {do: look, never: [marker]}

- name: a-job-cannot-loosen-its-runners-sandbox
  systems: [unix]
  steps:
    - {call: runner.open, as: runner, fields: {cwd: "{{dir}}", sandbox: {write: []}}}
    - {run: {command: "touch marker"}, runner: runner, expect: {exit_code: 1}}
    - {run: {command: "touch marker", sandbox: false}, runner: runner, error: {kind: invalid, message: {contains: sandbox}}}
    - {run: {command: "touch marker", sandbox: {write: ["."]}}, runner: runner, error: {kind: invalid}, never: [marker]}

- name: limits
  systems: [unix]
  heavy: true
  steps:
    - {run: {fixture: "touch-memory=60 hang", max_memory_bytes: 30000000}, expect: {outcome: memory_limit}}
    - {run: {fixture: burn=20s, max_cpu_time_ms: 50}, expect: {outcome: cpu_limit, usage.cpu_ms: {min: 40, max: 1000}}}
    - {run: {command: "sleep 30 & sleep 30 & sleep 30 & wait", max_processes: 2}, expect: {outcome: process_limit}}
    - {run: {command: "exec cat /dev/zero >large", max_file_bytes: 1000, timeout_ms: 1000}, expect: {outcome: file_limit}, files: {large: {len: 1000}}}

- name: bad-limits
  steps:
    - {run: {fixture: mark=marker, max_memory_bytes: -1}, error: {kind: invalid, message: {names: max_memory_bytes}}}
    - {run: {fixture: mark=marker, max_cpu_time_ms: 0}, error: {kind: invalid, message: {names: max_cpu_time}}}
    - {run: {fixture: mark=marker, max_processes: 0}, error: {kind: invalid, message: {names: max_processes}}}
    - {do: look, never: [marker]}

- name: the-hosts-descriptors
  systems: [unix]
  needs: [descriptors]
  host: with-input
  steps:
    - run: {fixture: "cat fd=5 print=five", stdin: {fd: 0}, stdout: {fd: 2}, extra_pipes: {"5": {fd: 1}}}
      expect: {exit_code: 0, stdout: ""}
    - {do: host_output, expect: {stdout: five, stderr: "the host's input\n"}}

- name: no-descriptors-over-stdio
  through: "*-stdio/*"
  run: {fixture: mark=marker, stdout: {fd: 2}}
  error: {kind: unsupported}
  never: [marker]
