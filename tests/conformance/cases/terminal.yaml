# A job on a terminal, and how a model follows a job.

- name: all-three-streams
  systems: [unix]
  run: {command: "test -t 0 -a -t 1 -a -t 2 && echo $TERM >&2 && stty size </dev/tty", pty: true}
  expect: {exit_code: 0, stdout: "xterm-256color\r\n40 120\r\n", stderr: ""}

- name: output-outlasts-an-immediate-exit
  systems: [unix]
  repeat: {rounds: 100, through: c, sample: 2}
  each:
    - {run: {command: "printf %030000d 7", pty: true}, expect: {stdout: {len: 30000, suffix: "07"}}}

- name: keys-size-and-screen
  systems: [unix]
  steps:
    - start: {command: "stty size; read -rp 'name? ' x; stty size; printf %s $x", pty: {cols: 80, rows: 24}}
    - {call: job.wait_for, fields: {text: "name? "}}
    - {call: job.screen, expect: {text: {prefix: "24 80\nname?"}, cursor.row: 1, cursor.col: 6, alternate: false}}
    - {call: job.resize, fields: {cols: 60, rows: 10}}
    - {call: job.write, body: mex}
    - {call: job.press, fields: {keys: [backspace, enter]}}
    - {call: job.wait, expect: {exit_code: 0}}
    - {call: job.resize, fields: {cols: 60, rows: 10}}
    - {call: job.screen, expect: {text: {prefix: "24 80\nname? me\n10 60\nme"}}}

- name: ctrl-c
  systems: [unix]
  steps:
    - {start: {fixture: "trap=asked mark=ready hang", pty: true}, await: {ready: x}}
    - {call: job.press, fields: {keys: [ctrl+c]}}
    - {call: job.wait, expect: {exit_code: 0}, files: {asked: "interrupt\n"}}

- name: a-long-line-and-the-end-of-input
  systems: [unix]
  steps:
    - start: {command: "wc -c >count", pty: true}
    - {call: job.write, body: "{{repeat \"x\" 6000}}\n"}
    - call: job.close_input
    - {call: job.wait, expect: {exit_code: 0}, files: {count: {regexp: '^\s*6001\n$'}}}

- name: bad-size-or-key
  systems: [unix]
  steps:
    - {run: {fixture: mark=marker, pty: {cols: -1, rows: 24}}, error: {kind: invalid, message: {regexp: "pty|cols"}}, never: [marker]}
    - start: {fixture: hang, pty: true, grace_ms: 0}
    - {call: job.press, fields: {keys: [hyperspace]}, error: {kind: invalid, message: {contains: hyperspace}}}
    - {call: job.resize, fields: {cols: 100000, rows: 24}, error: {kind: invalid}}
    - call: job.stop

- name: no-screen-without-a-terminal
  steps:
    - start: {fixture: hang, grace_ms: 0}
    - {call: job.screen, error: {kind: invalid, message: {regexp: "pty|terminal"}}}
    - call: job.stop

- name: progress-knows-a-prompt
  systems: [linux]
  steps:
    - start: {command: "read -rp 'name? ' x; echo hello $x; exit 4", pty: true}
    - call: job.progress
      fields: {wait_ms: 20000}
      expect: {state: waiting_for_input, text: {contains: "name?"}, result: null, rendered: {contains: "name?"}}
      took: [0, 1000]
    - {call: job.write, body: "you\n"}
    - {call: job.progress, expect: {state: ended, text: {contains: "hello you\n"}, result.exit_code: 4}}

- name: progress-of-a-quiet-server
  systems: [linux]
  steps:
    - {start: {fixture: "lines=5000 serve=address mark=ready hang", stdin: pipe, grace_ms: 0}, as: job, await: {ready: x}}
    - call: job.progress
      fields: {wait_ms: 300, max_bytes: 500}
      expect: {state: running, ports: [{min: 1024}], text: {prefix: "line 1\n", suffix: "line 5000\n", len: {max: 500}}}
      took: [300, 1000]
    - {call: job.progress, fields: {wait_ms: 0}, expect: {state: running, text: ""}}
    - call: job.processes
      expect:
        processes: {len: 1}
        processes.0.pid: "{{.job.pid}}"
        processes.0.command: {contains: serve=address}
        processes.0.cpu_ms: {min: 0}
        processes.0.memory_bytes: {min: 100000}
    - call: job.stop
    - {call: job.processes, expect: {processes: []}}

- name: a-runner-lists-its-jobs
  steps:
    - {call: runner.open, as: runner, fields: {grace_ms: 0}}
    - {run: {fixture: exit=0}, runner: runner}
    - {start: {fixture: hang}, runner: runner, as: job, expect: {id: {min: 1}}}
    - {call: runner.jobs, runner: runner, expect: {jobs: {len: 1}, jobs.0.id: "{{.job.id}}", jobs.0.pid: "{{.job.pid}}"}}
    - {call: runner.close, runner: runner, gone: [job]}
