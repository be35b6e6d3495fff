# The defaults suit a command that a model wrote, and a result that a model reads.

- name: a-string-runs-in-bash
  systems: [unix]
  needs: [choice-of-shell]
  run: {command: "[[ a == a ]] && cat <(echo {1..3})", shell: default, env: {SHELL: /bin/false}}
  expect: {stdout: "1 2 3\n", stderr: ""}

- name: unattended
  systems: [unix]
  needs: [unattended]
  steps:
    - {run: {fixture: env=PYTHONUNBUFFERED env=CI, env: {CI: null}}, expect: {stdout: "PYTHONUNBUFFERED=1\n"}}
    - {run: {fixture: env=GIT_PAGER, env: {GIT_PAGER: mine}}, expect: {stdout: "GIT_PAGER=mine\n"}}
    - {run: {fixture: env=GIT_TERMINAL_PROMPT, unattended: false}, expect: {stdout: ""}}

- name: render-is-clean
  steps:
    - run: {fixture: 'repeat=2000:\x1b[32m10%\x1b[0m\r print=100%\x07\n'}
      expect: {stdout_bytes: 26006}
    - {call: render, expect: {body: {prefix: "100%\n", len: {max: 200}, not: {regexp: '[\x00-\x08\x0b-\x1f]'}}}}

- name: render-is-bounded
  steps:
    - run: {fixture: "lines=20000 fd=2 lines=20000 exit=37"}
    - {call: render, expect: {body: {len: {min: 15000, max: 30000}, regexp: '(?s)line 1\n.*line 20000\n.*\b37\b'}}}
    - {call: render, fields: {max_bytes: 1000}, expect: {body: {len: {max: 1000}, regexp: '\b37\b'}}}
    - {call: render, fields: {max_bytes: null}, expect: {body: {len: {min: 400000}}}}

- name: render-leaves-out-extra-pipes
  systems: [unix]
  steps:
    - {run: {fixture: "print=public fd=3 print=private", extra_pipes: {"3": output}}, expect: {fd3: private}}
    - {call: render, expect: {body: {contains: public, not: {contains: private}}}}

- name: a-leftover-has-its-command-line
  systems: [linux]
  steps:
    - run: {command: "sleep 31 & until grep -q ^sleep /proc/$!/comm; do :; done"}
      expect: {leftover_commands: [sleep 31]}
    - {call: render, expect: {body: {contains: sleep 31}}}

- name: what-is-kept-can-be-read
  steps:
    - start: {fixture: 'child [ mark=ready await=go print=traceback\n hang ] await=ready', on_leftovers: keep, grace_ms: 0}
    - {call: job.wait, expect: {cleanup: kept, stdout: ""}}
    - {do: make_file, fields: {path: go}}
    - {call: job.wait_for, fields: {text: "traceback\n"}}
    - {call: job.read, expect: {body: "traceback\n", done: false}}
    - {call: job.stop, expect: {cleanup: {any: [verified, unverified]}}}

- name: read-gives-a-prompt-in-cleaned-output
  steps:
    - start: {fixture: 'print=Continue?\x20 hang', clean: true, grace_ms: 0}
    - {call: job.wait_for, fields: {text: "Continue? "}}
    - {call: job.read, expect: {body: "Continue? "}}
    - call: job.stop
