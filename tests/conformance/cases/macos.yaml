# What Seatbelt must add to confinement.yaml. On Linux, tests/sandbox has these.

- name: the-profile-marks-a-daemon
  systems: [darwin]
  steps:
    - do: bystander
    - run: {fixture: "daemon [ deaf mark=ready hang ] await=ready", grace_ms: 200, sandbox: true}
      expect: {outcome: exited, exit_code: 0, leftover_names: [fixture]}

- name: fences-hold-under-any-name
  systems: [darwin]
  steps:
    - {run: {command: "mkdir -p 'a \") (b/secret' && echo key >'a \") (b/secret/key' && git init -q ."}, expect: {exit_code: 0}}
    - run:
        command: "exec 2>&-; mv a* moved; cat */secret/key; mv .git other; echo x >.git/hooks/pre-commit; echo -n x >mine"
        sandbox: {hide: ["a \") (b/secret"]}
      expect: {exit_code: 0, stdout: ""}
      files: {mine: x}
      never: [moved, other, .git/hooks/pre-commit]

- name: mktemp-in-the-sandbox
  systems: [darwin]
  run: {command: 'cd "$(mktemp -d)" && touch marker', sandbox: true}
  expect: {exit_code: 0}
  never: [marker]

- name: another-spelling-opens-nothing
  systems: [darwin]
  steps:
    - {run: {command: "mkdir secret && echo key >secret/key"}, expect: {exit_code: 0}}
    - {call: runner.open, as: runner, fields: {cwd: "{{dir}}", sandbox: {hide: [secret]}}}
    - {run: {command: "cat secret/key", sandbox: {read: [SECRET/key]}}, runner: runner, error: {kind: invalid}}

- name: a-terminal-in-the-sandbox
  systems: [darwin]
  run: {command: "stty size </dev/tty && stty -echo", pty: true, sandbox: true}
  expect: {exit_code: 0, stdout: "40 120\r\n"}
