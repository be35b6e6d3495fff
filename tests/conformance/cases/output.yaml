# What comes back of a command's output, and of its end.

- name: both-streams-and-the-code
  systems: [unix]
  run: {command: "echo out; echo err >&2; exit 3"}
  expect: {outcome: exited, ok: false, exit_code: 3, stdout: "out\n", stderr: "err\n"}

- name: every-field
  run: {fixture: 'print=one\ntwo\n fd=2 print=three\n'}
  expect:
    outcome: exited
    ok: true
    exit_code: 0
    signal: null
    signal_number: null
    stdout: "one\ntwo\n"
    stdout_bytes: 8
    stdout_lines: 2
    stdout_truncated: false
    stderr: "three\n"
    stderr_bytes: 6
    stderr_lines: 1
    stderr_truncated: false
    truncated: false
    binary: false
    leftovers: []
    spill: null

- name: pid-is-the-commands
  steps:
    - {run: {fixture: pid}, as: first, expect: {pid: {min: 1}}}
    - {call: render, expect: {body: {contains: "{{.first.pid}}"}}}

- name: no-output
  run: {fixture: exit=255}
  expect: {exit_code: 255, stdout: "", stderr: "", stdout_bytes: 0, stdout_lines: 0}

- name: death-by-signal
  systems: [unix]
  run: {command: "echo last words; kill -USR1 $$"}
  expect: {outcome: signaled, signal: SIGUSR1, stdout: "last words\n"}

- name: death-by-a-real-time-signal
  systems: [linux]
  run: {command: "kill -40 $$"}
  expect: {outcome: signaled, signal_number: 40}

- name: check
  steps:
    - {run: {fixture: print=fine, check: true}, expect: {stdout: fine}}
    - {run: {fixture: "print=partial exit=3", check: true}, error: {kind: check, exit_code: 3, stdout: partial}}
    - {run: {fixture: hang, timeout_ms: 500, grace_ms: 0, check: true}, error: {kind: check}}

- name: usage
  systems: [linux]
  heavy: true
  steps:
    - run: {fixture: "child [ burn=100ms touch-memory=40 ] pause=100ms", until: eof}
      expect:
        duration_ms: {min: 100}
        usage.cpu_ms: {min: 100, max: 3000}
        usage.user_ms: {min: 0}
        usage.system_ms: {min: 0}
        usage.peak_memory_bytes: {min: 40000000, max: 200000000}
    - run: {argv: ["true"]}
      expect: {usage.cpu_ms: {max: 90}, usage.peak_memory_bytes: {max: 38000000}}

- name: much-output-and-an-immediate-exit
  run: {fixture: "lines=30000 fd=2 lines=30000"}
  expect: {stdout: "{{lines 1 30000}}", stderr: "{{lines 1 30000}}", stdout_lines: 30000, truncated: false}

- name: partial-after-a-timeout
  systems: [unix]
  run: {command: "echo partial; : >ready; sleep 30", timeout_ms: 1000}
  provided: {ready: ""}
  expect: {outcome: timed_out, stdout: "partial\n"}

- name: newlines-are-untouched
  run: {fixture: 'print=\ufeffa\r\nb\rc\n\n\x20'}
  expect: {stdout: "\ufeffa\r\nb\rc\n\n "}

- name: character-split-by-a-pause
  systems: [unix]
  run: {command: 'printf ''\xe2\x82''; sleep .1; printf ''\xac'''}
  expect: {stdout: €, stdout_bytes: 3}

- name: characters-byte-by-byte
  run: {fixture: "trickle=é€😀"}
  expect: {stdout: é€😀}

- name: invalid-bytes
  systems: [unix]
  run: {command: 'printf ''a\0b\xff'''}
  expect: {stdout: "a\0b\ufffd", stdout_bytes: 4}

- name: unfinished-character
  run: {fixture: 'print=a\xe2\x82', encoding: utf-8}
  expect: {stdout: {regexp: "^a\ufffd+$"}}

- name: raw-bytes
  run: {fixture: 'print=a\x00b\xff fd=2 print=\xfe', encoding: bytes}
  expect: {stdout: !!binary YQBi/w==, stderr: !!binary /g==, binary: true}

- name: dev-stdout
  systems: [unix]
  run: {command: "echo hi >/dev/stdout; echo ho >/dev/stderr"}
  expect: {exit_code: 0, stdout: "hi\n", stderr: "ho\n"}

- name: merge-keeps-the-order
  run: {fixture: "print=1 fd=2 print=2 fd=1 print=3 fd=2 print=4 fd=1 print=5", merge: true}
  expect: {stdout: "12345", stderr: "", stderr_bytes: 0}

- name: null-streams
  run: {fixture: "lines=50000 fd=2 print=err", stdout: "null", stderr: null}
  expect: {exit_code: 0, stdout: "", stderr: "", stdout_bytes: 0, truncated: false}

- name: inherited-streams
  host: with-input
  steps:
    - run: {fixture: "cat fd=2 print=err", stdin: inherit, stdout: inherit, stderr: inherit}
      expect: {exit_code: 0, stdout: "", stderr: ""}
    - {do: host_output, expect: {stdout: "the host's input\n", stderr: err}}

- name: inherited-stderr
  host: own
  steps:
    - run: {fixture: "print=out fd=2 print=err", stderr: inherit}
      expect: {stdout: out, stderr: ""}
    - {do: host_output, expect: {stdout: "", stderr: err}}

- name: extra-pipes
  systems: [unix]
  run: {fixture: 'descriptors fd=3 print=three\n fd=9 print=nine', extra_pipes: {"3": output, "9": output}}
  expect: {stdout: "0\n1\n2\n3\n9\n", fd3: "three\n", fd3_bytes: 6, fd3_lines: 1, fd3_truncated: false, fd9: nine}

- name: idle-timeout
  run: {fixture: "print=start mark=ready hang", idle_timeout_ms: 1000, grace_ms: 200}
  provided: {ready: x}
  expect: {outcome: idle_timed_out, stdout: start}
  took: [1000, 2000]

- name: output-on-stderr-is-not-idle
  run: {fixture: "fd=2 tick=50ms pause=2s", idle_timeout_ms: 1500}
  provided: {stderr: {prefix: tick}}
  expect: {outcome: exited, exit_code: 0}

- name: gbk
  run: {fixture: 'trickle=\xc4\xe3\xba\xc3', encoding: gbk}
  expect: {stdout: 你好, stdout_bytes: 4}

- name: cp932
  run: {fixture: 'trickle=\x95\x5c\x8e\xa6', encoding: cp932}
  expect: {stdout: 表示}

- name: utf-16
  run: {fixture: 'trickle=\xff\xfeh\x00\x3d\xd8\x00\xde\n\x00', encoding: utf-16}
  expect: {stdout: "h😀\n"}

- name: gbk-is-cut-on-a-character
  run: {fixture: 'print=a repeat=5000:\xc4\xe3\xba\xc3', encoding: gbk, max_output_bytes: 200}
  expect: {truncated: true, stdout: {prefix: a你好, suffix: 你好, len: {max: 200}, not: {contains: "\ufffd"}}}

- name: cp932-is-cut-on-a-character
  run: {fixture: 'repeat=5000:\x95\x5c\x8e\xa6 print=z', encoding: cp932, max_output_bytes: 201, truncate: tail}
  expect: {truncated: true, stdout: {suffix: 表示z, len: {max: 201}, not: {regexp: "[\ufffd\\\\]"}}}

- name: utf-16-is-cut-on-a-character
  run: {fixture: 'repeat=5000:\x3d\xd8\x00\xde', encoding: utf-16le, max_output_bytes: 203}
  expect: {truncated: true, stdout: {prefix: 😀, suffix: 😀, len: {max: 203}, not: {contains: "\ufffd"}}}

- name: clean
  run:
    fixture: 'print=\x1b[1;31mred\x1b[0m\n10%\r50%\r100%\n\x1b]0;title\x07long\x20line\r\x1b[Kshort\r\nabcdef\rXY\n'
    clean: true
  expect: {stdout: "red\n100%\nshort\nXYcdef\n"}

- name: clean-byte-by-byte
  run: {fixture: 'fd=2 trickle=\x1b[32m€\x1b[0m\n1/2\r2/2', clean: true}
  expect: {stderr: "€\n2/2"}

- name: escapes-stay-by-default
  run: {fixture: 'print=\x1b[31ma\rb'}
  expect: {stdout: "\e[31ma\rb"}

- name: render-tells-the-whole-story
  steps:
    - run: {fixture: 'lines=1000 fd=2 print=complaint\n child [ mark=ready hang ] await=ready exit=37', max_output_bytes: 300, grace_ms: 200}
    - call: render
      expect:
        body: {all: [{contains: "line 1\n"}, {contains: "line 1000"}, {contains: complaint}, {contains: "37"}, {contains: fixture}]}

- name: render-a-timeout
  steps:
    - {run: {fixture: hang, timeout_ms: 1000, grace_ms: 0}, expect: {outcome: timed_out}}
    - {call: render, expect: {body: {regexp: "(?i)time"}}}

- name: a-writer-that-lends-the-pipe-its-pages
  systems: [linux]
  run: {fixture: vmsplice=abcde, max_output_bytes: null}
  expect: {exit_code: 0, stdout: {regexp: '^a+b+c+d+e+$'}}
