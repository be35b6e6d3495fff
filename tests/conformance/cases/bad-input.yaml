# Bad input gets an error that names the cause, and starts nothing.

- name: empty-command
  run: {command: ""}
  error: {kind: invalid, message: {regexp: "(?i)command|argv"}}

- name: empty-argv
  run: {argv: []}
  error: {kind: invalid, message: {regexp: "(?i)command|argv"}}

- name: empty-program
  run: {argv: [""]}
  error: {kind: invalid}

- name: nul-in-an-argument
  needs: [nul]
  run: {argv: [fixture, mark=marker, args, "a\0b"]}
  error: {kind: invalid, message: {contains: NUL}}
  never: [marker]

- name: nul-in-a-command
  needs: [nul]
  run: {command: "fixture mark=marker\0b"}
  error: {kind: invalid, message: {contains: NUL}}
  never: [marker]

- name: nul-in-env
  needs: [nul]
  run: {fixture: mark=marker, env: {A: "a\0b"}}
  error: {kind: invalid, message: {names: env}}
  never: [marker]

- name: nul-in-cwd
  needs: [nul]
  run: {fixture: mark=marker, cwd: "{{dir}}\0b"}
  error: {kind: invalid, message: {names: cwd}}
  never: [marker]

- name: equals-in-a-variables-name
  needs: [typed-values]
  run: {fixture: mark=marker, env: {"A=B": c}}
  error: {kind: invalid, message: {names: env}}
  never: [marker]

- name: empty-variable-name
  run: {fixture: mark=marker, env: {"": c}}
  error: {kind: invalid, message: {names: env}}
  never: [marker]

- name: bad-durations
  steps:
    - {run: {fixture: mark=marker, timeout_ms: 0}, error: {kind: invalid, message: {names: timeout}}}
    - {run: {fixture: mark=marker, timeout_ms: -1}, error: {kind: invalid, message: {names: timeout}}}
    - {run: {fixture: mark=marker, timeout_ms: NaN}, error: {kind: invalid, message: {names: timeout}}}
    - {run: {fixture: mark=marker, timeout_ms: -Infinity}, error: {kind: invalid, message: {names: timeout}}}
    - {run: {fixture: mark=marker, idle_timeout_ms: 0}, error: {kind: invalid, message: {names: idle_timeout}}}
    - {run: {fixture: mark=marker, idle_timeout_ms: -5}, error: {kind: invalid, message: {names: idle_timeout}}}
    - {run: {fixture: mark=marker, grace_ms: -1}, error: {kind: invalid, message: {names: grace}}}
    - {run: {fixture: mark=marker, grace_ms: NaN}, error: {kind: invalid, message: {names: grace}}}
    - {do: look, never: [marker]}

- name: bad-limits
  steps:
    - {run: {fixture: mark=marker, max_output_bytes: -1}, error: {kind: invalid, message: {names: max_output_bytes}}}
    - {run: {fixture: mark=marker, max_output_lines: -1}, error: {kind: invalid, message: {names: max_output_lines}}}
    - {run: {fixture: mark=marker, max_spill_bytes: -1}, error: {kind: invalid, message: {names: max_spill_bytes}}}
    - {do: look, never: [marker]}

- name: bad-choices
  steps:
    - {run: {fixture: mark=marker, until: nonsense}, error: {kind: invalid, message: {names: until}}}
    - {run: {fixture: mark=marker, truncate: nonsense}, error: {kind: invalid, message: {names: truncate}}}
    - {run: {fixture: mark=marker, on_overflow: nonsense}, error: {kind: invalid, message: {names: on_overflow}}}
    - {run: {fixture: mark=marker, on_leftovers: nonsense}, error: {kind: invalid, message: {names: on_leftovers}}}
    - {run: {fixture: mark=marker, stdin: nonsense}, error: {kind: invalid, message: {names: stdin}}}
    - {run: {fixture: mark=marker, stdout: nonsense}, error: {kind: invalid, message: {names: stdout}}}
    - {run: {fixture: mark=marker, stderr: nonsense}, error: {kind: invalid, message: {names: stderr}}}
    - {run: {fixture: mark=marker, encoding: nonsense}, error: {kind: invalid, message: {names: encoding}}}
    - {run: {fixture: mark=marker, require: nonsense}, error: {kind: invalid, message: {names: require}}}
    - {do: look, never: [marker]}

- name: wrong-types
  needs: [typed-values]
  steps:
    - {run: {fixture: mark=marker, timeout_ms: soon}, error: {kind: type, message: {names: timeout}}}
    - {run: {fixture: mark=marker, timeout_ms: true}, error: {kind: type, message: {names: timeout}}}
    - {run: {fixture: mark=marker, max_output_bytes: lots}, error: {kind: type, message: {names: max_output_bytes}}}
    - {run: {fixture: mark=marker, merge: "yes"}, error: {kind: type, message: {names: merge}}}
    - {run: {fixture: mark=marker, cwd: 5}, error: {kind: type, message: {names: cwd}}}
    - {run: {fixture: mark=marker, env: [A]}, error: {kind: type, message: {names: env}}}
    - {do: look, never: [marker]}

- name: fraction-of-a-byte
  run: {fixture: mark=marker, max_output_bytes: 1.5}
  error: {kind: {any: [invalid, type]}, message: {names: max_output_bytes}}
  never: [marker]

- name: unknown-option
  run: {fixture: mark=marker, timeuot: 5}
  error: {kind: type, message: {contains: timeuot}}
  never: [marker]

- name: extra-pipe-on-a-standard-descriptor
  systems: [unix]
  run: {fixture: mark=marker, extra_pipes: {"1": output}}
  error: {kind: invalid, message: {names: extra_pipes}}
  never: [marker]

- name: bad-default-of-a-runner
  call: runner.open
  fields: {timeout_ms: -1}
  error: {kind: invalid, message: {names: timeout}}

- name: missing-program
  needs: [any-program]
  run: {argv: [no-such-program, argument]}
  error: {kind: start, code: ENOENT, path: no-such-program, message: {contains: no-such-program}}

- name: missing-program-for-start
  needs: [any-program]
  start: {argv: [no-such-program]}
  error: {kind: start, code: ENOENT, path: no-such-program}

- name: missing-shell
  needs: [choice-of-shell]
  run: {command: "fixture mark=marker", shell: "{{dir}}{{sep}}no-such-shell"}
  error: {kind: start, code: ENOENT, message: {contains: no-such-shell}}
  never: [marker]

- name: missing-directory
  run: {command: "fixture mark=marker", cwd: "{{dir}}{{sep}}no-such-folder"}
  error:
    kind: start
    code: ENOENT
    path: "{{dir}}{{sep}}no-such-folder"
    message: {contains: no-such-folder, not: {regexp: 'bash|/sh|cmd\.exe'}}
  never: [marker]

- name: directory-is-a-file
  systems: [unix]
  steps:
    - {do: make_file, fields: {path: file}}
    - run: {fixture: mark=marker, cwd: "{{dir}}/file"}
      error: {kind: start, code: ENOTDIR, path: "{{dir}}/file"}

- name: directory-is-closed
  systems: [unix]
  through: "*/user"
  steps:
    - {do: make_file, fields: {path: closed, folder: true, mode: 0o600}}
    - run: {fixture: cwd, cwd: "{{dir}}/closed"}
      error: {kind: start, code: EACCES, path: "{{dir}}/closed"}

- name: program-is-not-executable
  systems: [unix]
  needs: [any-program]
  steps:
    - {do: make_file, fields: {path: script, text: "#!/bin/sh\ntouch marker\n", mode: 0o644}}
    - {run: {argv: [./script]}, error: {kind: start, code: EACCES, path: ./script}, never: [marker]}
    - {run: {argv: ["{{dir}}"]}, error: {kind: start, code: {any: [EACCES, EISDIR]}}}

- name: program-in-no-known-format-sees-no-shell
  systems: [unix]
  needs: [any-program]
  steps:
    - {do: make_file, fields: {path: script, text: "touch marker\n"}}
    - {run: {argv: [./script]}, error: {kind: start, code: ENOEXEC}, never: [marker]}

# The script exists, so "no such file" alone would mislead.
- name: script-saved-with-crlf
  systems: [unix]
  needs: [any-program]
  steps:
    - {do: make_file, fields: {path: script, text: "#!/bin/sh\r\ntouch marker\r\n"}}
    - {run: {argv: [./script]}, error: {kind: start, message: {regexp: "(?i)interpreter|CRLF"}}}

- name: missing-keeper
  systems: [unix]
  run: {fixture: mark=marker, keeper_path: "{{dir}}/no-such-keeper"}
  error: {kind: keeper, message: {contains: no-such-keeper}}
  never: [marker]

- name: keeper-of-another-version
  systems: [unix]
  run: {fixture: mark=marker, keeper_path: '{{built "tests/other-version"}}'}
  error: {kind: keeper, message: {contains: 99.0.0}}
  never: [marker]

- name: keeper-that-is-another-program
  systems: [linux]
  run: {fixture: mark=marker, keeper_path: /bin/true}
  error: {kind: keeper, message: {contains: /bin/true}}
  took: [0, 1000]
  never: [marker]
