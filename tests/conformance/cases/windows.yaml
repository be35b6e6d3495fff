# cmd.exe, batch files and Job Objects. Wine's ping has no -t, so these count to 50.

- name: start-b
  systems: [windows]
  run: {command: "start /b ping -n 50 localhost"}
  expect: {outcome: exited, exit_code: 0, cleanup: verified, leftover_names: [{regexp: "(?i)^ping$"}]}
  took: [250, 1500]

- name: start-b-until-eof
  systems: [windows]
  run: {command: "start /b ping -n 50 localhost", until: eof, timeout_ms: 1500}
  provided: {exit_code: 0}
  expect: {outcome: timed_out, cleanup: verified, leftovers: {len: 1}}
  took: [1500, 2500]

- name: timeout-skips-the-rest
  systems: [windows]
  run: {command: "fixture mark=ready pause=3s & echo x>marker", timeout_ms: 1500}
  provided: {ready: x}
  expect: {outcome: timed_out, cleanup: verified}
  took: [1500, 2400]
  never: [marker]

- name: ctrl-c-comes-first
  systems: [windows]
  run: {fixture: "child [ trap=asked mark=ready hang ] trap=asked mark=ready hang", timeout_ms: 1500, grace_ms: 20000}
  provided: {ready: xx}
  expect: {outcome: timed_out, exit_code: 0}
  took: [1500, 2500]
  files: {asked: "interrupt\ninterrupt\n"}

- name: deaf-is-killed-after-grace
  systems: [windows]
  run: {fixture: "deaf mark=ready hang", timeout_ms: 1500, grace_ms: 700}
  provided: {ready: x}
  expect: {outcome: timed_out, exit_code: null, signal: SIGKILL}
  took: [2200, 3000]

- name: no-grace-where-ctrl-c-cannot-reach
  systems: [windows]
  run: {fixture: "session [ mark=ready hang ] group [ mark=ready hang ] await=2*ready", grace_ms: 30000}
  expect: {outcome: exited, leftover_names: [fixture, fixture]}
  took: [250, 2000]

- name: breakaway
  systems: [windows]
  run: {fixture: "breakaway [ pause=2s mark=marker ]", grace_ms: 0}
  expect: {outcome: exited, cleanup: verified}
  never: [marker]

- name: background-server-keeps-stdout
  systems: [windows]
  run: {command: "start /b fixture serve=address mark=ready hang & fixture await=ready print=started"}
  expect: {outcome: exited, stdout: started, leftover_names: [fixture]}
  took: [0, 2000]

- name: streams-and-code
  systems: [windows]
  run: {command: "echo out& (echo err)>&2& exit 3"}
  expect: {exit_code: 3, stdout: "out\r\n", stderr: "err\r\n"}

- name: exit-code-has-32-bits
  systems: [windows]
  run: {fixture: exit=-1073741819}
  expect: {outcome: exited, exit_code: 3221225477, signal: null}

- name: string-as-typed
  systems: [windows]
  run: {command: 'echo "a b" & "{{built "tests/fixture"}}" args "c  d" e\f "g&h"'}
  expect: {stdout: "\"a b\" \r\n<c  d>\n<e\\f>\n<g&h>\n"}

- name: string-that-starts-and-ends-with-a-quote
  systems: [windows]
  run: {command: '"{{built "tests/fixture"}}" args "a b"'}
  expect: {stdout: "<a b>\n"}

- name: cmd-prints-the-right-text
  systems: [windows]
  steps:
    - {run: {command: "echo é日本"}, expect: {stdout: "é日本\r\n"}}
    - {do: make_file, fields: {path: "ñ€.txt"}}
    - {run: {command: "dir /b"}, expect: {stdout: "ñ€.txt\r\n"}}

- name: chcp-does-not-reach-the-next-job
  systems: [windows]
  host: own
  steps:
    - {run: {command: "chcp 437"}, expect: {exit_code: 0}}
    - {run: {command: "echo é"}, expect: {stdout: "é\r\n"}}

- name: string-with-two-lines
  systems: [windows]
  run: {command: "echo x>marker\necho second"}
  error: {kind: start, code: EINVAL, message: {contains: line break}}
  never: [marker]

- name: string-too-long-for-cmd
  systems: [windows]
  run: {command: 'echo {{repeat "x" 9000}}'}
  error: {kind: start, code: E2BIG, message: {contains: "8191"}}

- name: batch-file-gets-literal-arguments
  systems: [windows]
  steps:
    - {run: {command: "echo @fixture args %*>tool.cmd"}, expect: {exit_code: 0}}
    - run: {argv: ['.\tool', "a&echo>marker", "b c", "", "d|e", "^(f)", 'g h\', "!PATH!", "é"]}
      expect: {stdout: "<a&echo>marker>\n<b c>\n<>\n<d|e>\n<^(f)>\n<g h\\>\n<!PATH!>\n<é>\n"}
    - run: {argv: ['.\tool', 'a"&echo>marker']}
      error: {kind: start, code: EINVAL, message: {contains: batch file}}
    - run: {argv: ['.\tool.cmd. ', "%PATH%"]}
      error: {kind: start, code: EINVAL, message: {contains: batch file}}
      never: [marker]

- name: names-of-variables-ignore-case
  systems: [windows]
  run: {fixture: "env=FROM_HOST env=ALSO_FROM_HOST", env: {from_host: replaced, also_from_host: null}}
  expect: {stdout: "FROM_HOST=replaced\n"}

- name: a-name-spelled-twice-is-settled
  systems: [windows]
  run: {fixture: "env=TWICE env=GONE", env: {Twice: second, TWICE: first, Gone: second, GONE: null}}
  expect: {stdout: "TWICE=first\n"}

- name: extra-pipes-are-refused
  systems: [windows]
  run: {fixture: mark=marker, extra_pipes: {"3": output}}
  error: {kind: unsupported, message: {contains: extra_pipes}}
  never: [marker]

- name: host-killed-with-start-b
  systems: [windows]
  host: own
  steps:
    - run: {command: "cmd /c start /b ping -n 50 localhost & fixture mark=ready hang"}
      background: true
      await: {ready: x}
    - do: kill_host
    - {do: await_gone, took: [0, 1300]}

- name: a-terminal-on-conpty
  systems: [windows]
  steps:
    - start: {command: "set /p x=name? & call echo hello-%x%", pty: {cols: 80, rows: 24}}
    - {call: job.wait_for, fields: {text: "name?"}}
    - {call: job.write, body: me}
    - {call: job.press, fields: {keys: [enter]}}
    - {call: job.wait, expect: {exit_code: 0, cleanup: verified}}
    - {call: job.screen, expect: {text: {contains: hello-me}}}

- name: no-sandbox-and-no-file-limit
  systems: [windows]
  steps:
    - {run: {fixture: mark=marker, sandbox: true}, error: {kind: unsupported, message: {contains: sandbox}}}
    - {run: {fixture: mark=marker, max_file_bytes: 1000}, error: {kind: unsupported, message: {contains: max_file_bytes}}}
    - {do: look, never: [marker]}
