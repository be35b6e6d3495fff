# What a caller asks to keep or release.

- name: kept-server-serves-until-close
  systems: [unix]
  steps:
    - {call: runner.open, as: runner}
    - run: {command: "nohup fixture serve=address hang & fixture await=address", on_leftovers: keep}
      runner: runner
      as: server
      expect: {outcome: exited, ok: true, cleanup: kept, leftover_names: [fixture]}
    - run: {fixture: "get=address get=address"}
      runner: runner
      expect: {stdout: "served\nserved\n"}
      alive: [server]
    - {call: runner.close, runner: runner, gone: [server], took: [0, 1000]}

- name: kept-has-no-deadline
  steps:
    - {call: runner.open, as: runner, fields: {on_leftovers: keep, grace_ms: 200}}
    - run: {fixture: "session [ serve=address hang ] await=address", timeout_ms: 1500}
      runner: runner
      as: server
      provided: {exit_code: 0, duration_ms: {max: 1400}}
      expect: {outcome: exited, cleanup: kept}
    - {do: pause, fields: {ms: 1800}}
    - run: {fixture: get=address}
      expect: {stdout: "served\n"}
    - {call: runner.close, runner: runner, gone: [server]}

- name: kept-belongs-to-its-own-runner
  steps:
    - {call: runner.open, as: one, fields: {on_leftovers: keep, grace_ms: 100}}
    - {call: runner.open, as: two, fields: {on_leftovers: keep, grace_ms: 100}}
    - {run: {fixture: "child [ deaf mark=a hang ] await=a"}, runner: one, as: first, expect: {cleanup: kept}}
    - {run: {fixture: "child [ deaf mark=b hang ] await=b"}, runner: two, as: second, expect: {cleanup: kept}}
    - {call: runner.close, runner: one, gone: [first], alive: [second]}
    - {call: runner.close, runner: two, gone: [second]}

- name: kept-ends-at-stop
  steps:
    - start: {fixture: "child [ mark=ready hang ] await=ready", on_leftovers: keep, grace_ms: 200}
      as: server
    - {call: job.wait, expect: {outcome: exited, cleanup: kept}}
    - {call: job.stop, expect: {outcome: exited, cleanup: {any: [verified, unverified]}}, gone: [server]}

- name: kept-ends-when-the-host-exits
  host: own
  steps:
    - run: {fixture: "session [ mark=ready hang ] await=ready", on_leftovers: keep, grace_ms: 200}
      expect: {cleanup: kept}
    - {do: close_host, took: [0, 3000]}
    - {do: await_gone, took: [0, 1200]}

- name: kept-ends-when-the-host-is-killed
  host: own
  steps:
    - run: {fixture: "session [ deaf mark=ready hang ] await=ready", on_leftovers: keep, grace_ms: 200}
      expect: {cleanup: kept}
    - do: kill_host
    - {do: await_gone, took: [0, 1200]}

- name: keep-with-nothing-left
  run: {fixture: print=hi, on_leftovers: keep}
  expect: {outcome: exited, leftovers: []}

- name: keep-still-kills-at-a-timeout
  run: {fixture: "child [ hang ] hang", on_leftovers: keep, timeout_ms: 700, grace_ms: 200}
  expect: {outcome: timed_out}

- name: release-still-kills-at-a-timeout
  run: {fixture: "child [ hang ] hang", on_leftovers: release, timeout_ms: 700, grace_ms: 200}
  expect: {outcome: timed_out}

- name: release-still-kills-at-a-cancel
  steps:
    - run: {fixture: "child [ mark=ready hang ] hang", on_leftovers: release, grace_ms: 200}
      background: true
      await: {ready: x}
    - {do: cancel, expect: {outcome: canceled}}

- name: released-outlives-its-runner
  host: own
  steps:
    - {call: runner.open, as: runner}
    - run: {fixture: "session [ serve=address hang ] await=address", on_leftovers: release}
      runner: runner
      as: server
      expect: {outcome: exited, ok: true, cleanup: released}
    - {call: runner.close, runner: runner}
    - run: {fixture: get=address}
      expect: {stdout: "served\n"}
    - {do: kill_host, fields: {spares: true}}
    - {do: pause, fields: {ms: 500}, alive: [server]}

- name: released-writes-on-after-the-host
  systems: [unix]
  host: own
  steps:
    - run: {fixture: 'child [ mark=ready await=go repeat=100000:output\n mark=wrote hang ] await=ready', on_leftovers: release}
      as: writer
      expect: {cleanup: released}
    - {do: kill_host, fields: {spares: true}}
    - {do: make_file, fields: {path: go}, await: {wrote: x}, alive: [writer]}

- name: close-ends-running-jobs
  steps:
    - {call: runner.open, as: runner, fields: {grace_ms: 200}}
    - {start: {fixture: "session [ deaf mark=ready hang ] hang"}, runner: runner, as: first}
    - {start: {fixture: "mark=ready hang"}, runner: runner, as: second, await: {ready: xx}}
    - {call: runner.close, runner: runner, gone: [first, second], took: [0, 1200]}
    - {call: job.wait, job: first, expect: {outcome: canceled}}

- name: close-ends-a-run
  needs: [concurrency]
  steps:
    - {call: runner.open, as: runner}
    - {run: {fixture: "mark=ready hang", grace_ms: 200}, runner: runner, as: running, background: true, await: {ready: x}}
    - {call: runner.close, runner: runner, gone: [running]}
    - {do: join, expect: {outcome: canceled}}

- name: closed-runner-starts-nothing
  steps:
    - {call: runner.open, as: runner}
    - {call: runner.close, runner: runner}
    - {run: {fixture: mark=marker}, runner: runner, error: {kind: closed}, never: [marker]}

- name: runner-defaults
  steps:
    - call: runner.open
      as: runner
      fields: {timeout_ms: 1500, grace_ms: 0, max_output_bytes: 0, merge: true}
    - run: {fixture: "print=a fd=2 print=b mark=ready hang"}
      runner: runner
      provided: {ready: x}
      expect: {outcome: timed_out, stdout: "", stdout_bytes: 2}
    - run: {fixture: "print=a fd=2 print=b pause=1700ms", timeout_ms: null, max_output_bytes: null, merge: false}
      runner: runner
      expect: {outcome: exited, stdout: a, stderr: b}
