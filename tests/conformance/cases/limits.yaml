# Output that is too much.

- name: exactly-the-limit
  run: {fixture: "repeat=250:😀 fd=2 repeat=333:€", max_output_bytes: 1000}
  expect: {stdout: '{{repeat "😀" 250}}', stderr: '{{repeat "€" 333}}', truncated: false}

- name: one-byte-over
  run: {fixture: "repeat=1001:x fd=2 print=fine", max_output_bytes: 1000}
  expect:
    stdout: {prefix: xxx, suffix: xxx, len: {min: 900, max: 1000}}
    stdout_bytes: 1001
    stdout_truncated: true
    stderr: fine
    stderr_truncated: false
    truncated: true

- name: default-is-a-mebibyte
  run: {fixture: "repeat=1048576:x fd=2 repeat=1048577:x"}
  expect: {stdout: {len: 1048576}, stdout_truncated: false, stderr: {len: {max: 1048576}}, stderr_truncated: true}

- name: no-limit
  run: {fixture: "repeat=1500000:x", max_output_bytes: null}
  expect: {stdout: {len: 1500000}, truncated: false}

- name: zero-captures-nothing
  run: {fixture: "lines=50000 exit=2", max_output_bytes: 0}
  expect: {exit_code: 2, stdout: "", stdout_lines: 50000, truncated: true}

- name: emoji-at-every-limit
  heavy: true
  repeat: {rounds: 300, through: c, sample: 23}
  each:
    - run: {fixture: "repeat=100:😀", max_output_bytes: "{{round}}"}
      expect: &whole-emoji
        truncated: true
        stdout_bytes: 400
        stdout: {len: {max: "{{round}}"}, not: {contains: "\ufffd"}}

- name: emoji-at-every-limit-of-a-head-and-a-tail
  heavy: true
  repeat: {rounds: 300, through: c, sample: 7}
  each:
    - {run: {fixture: "repeat=100:😀", max_output_bytes: "{{round}}", truncate: head}, expect: *whole-emoji}
    - {run: {fixture: "repeat=100:😀", max_output_bytes: "{{round}}", truncate: tail}, expect: *whole-emoji}

- name: replacements-count-toward-the-limit
  run: {fixture: 'repeat=100:\xff', max_output_bytes: 100, encoding: utf-8}
  expect: {truncated: true, stdout: {len: {min: 1, max: 100}}}

- name: raw-bytes-are-cut-too
  run: {fixture: 'print=A repeat=5000:\xff print=Z', max_output_bytes: 200, encoding: bytes}
  expect: {truncated: true, stdout: {prefix: !!binary Qf8=, suffix: !!binary /1o=, len: {max: 200}}}

- name: head
  run: {fixture: lines=10000, max_output_bytes: 300, truncate: head}
  expect: {truncated: true, stdout: {prefix: "{{lines 1 20}}", len: {max: 300}, not: {contains: "line 10000"}}}

- name: tail
  run: {fixture: lines=10000, max_output_bytes: 300, truncate: tail}
  expect: {truncated: true, stdout: {suffix: "{{lines 9985 10000}}", len: {max: 300}, not: {contains: "line 1\n"}}}

- name: head-and-tail
  run: {fixture: lines=10000, max_output_bytes: 300, truncate: head_tail}
  expect: {stdout_lines: 10000, stdout: {prefix: "{{lines 1 5}}", suffix: "{{lines 9996 10000}}", len: {max: 300}}}

- name: lines
  run: {fixture: "lines=1000 fd=2 lines=10", max_output_lines: 10}
  expect:
    stdout: {prefix: "{{lines 1 3}}", suffix: "{{lines 998 1000}}", lines: {max: 10}}
    stdout_lines: 1000
    stdout_truncated: true
    stderr: "{{lines 1 10}}"
    stderr_truncated: false

- name: lines-and-bytes
  run: {fixture: 'repeat=5000:x print=\n lines=100', max_output_lines: 20, max_output_bytes: 500}
  expect: {truncated: true, stdout: {suffix: "line 100\n", lines: {max: 20}, len: {max: 500}}}

- name: last-line-of-a-huge-log
  heavy: true
  run: {fixture: 'repeat=2000000:twenty-five-bytes-of-log\n print=RESULT:\x203\x20failed\n exit=1'}
  expect:
    outcome: exited
    exit_code: 1
    stdout: {suffix: "\nRESULT: 3 failed\n", len: {max: 1048576}}
    stdout_bytes: 50000017
    stdout_lines: 2000001

- name: overflow-stops-the-job
  run: {fixture: "child [ hang ] repeat=20000:x hang", max_output_bytes: 1000, on_overflow: stop, grace_ms: 200}
  expect: {outcome: output_limit, truncated: true, stdout: {len: {min: 1, max: 1000}}}
  took: [0, 1500]

- name: overflow-outranks-the-exit
  run: {fixture: "repeat=1001:x", max_output_bytes: 1000, on_overflow: stop}
  expect: {outcome: output_limit, ok: false, truncated: true}

- name: overflow-of-lines
  run: {fixture: "fd=2 lines=11 hang", max_output_lines: 10, on_overflow: stop, grace_ms: 200}
  expect: {outcome: output_limit}

- name: the-limit-itself-is-no-overflow
  run: {fixture: "repeat=1000:x", max_output_bytes: 1000, on_overflow: stop}
  expect: {outcome: exited, ok: true, truncated: false}

- name: spill-has-it-all
  steps:
    - run: {fixture: lines=20000, max_output_bytes: 200, spill: "{{dir}}{{sep}}all.log"}
      expect: {truncated: true, spill.path: "{{dir}}{{sep}}all.log", spill.bytes: 208894, spill.capped: false, spill.error: null}
      files: {all.log: "{{lines 1 20000}}"}

- name: spill-is-named-by-render
  steps:
    - run: {fixture: lines=1000, max_output_bytes: 200, spill: "{{dir}}{{sep}}all.log"}
    - {call: render, expect: {body: {contains: "{{dir}}{{sep}}all.log"}}}

- name: spill-is-private
  systems: [unix]
  steps:
    - run: {fixture: "lines=100 fd=2 print=err", max_output_bytes: 50, spill: "{{dir}}/all.log"}
      files: {all.log: {all: [{contains: "line 100\n"}, {contains: err}]}}
    - {do: inspect, fields: {path: all.log}, expect: {mode: 0o600}}

- name: spill-stops-at-its-cap
  systems: [unix]
  heavy: true
  run: {argv: ["yes"], timeout_ms: 500, spill: "{{dir}}/all.log", max_spill_bytes: 100000}
  provided: {stdout_bytes: {min: 100001}}
  expect: {outcome: timed_out, spill.bytes: 100000, spill.capped: true}
  files: {all.log: {len: 100000}}

- name: unwritable-spill-costs-nothing-else
  run: {fixture: "lines=100 exit=3", max_output_bytes: 200, spill: "{{dir}}/no/such/folder/all.log"}
  expect: {outcome: exited, exit_code: 3, stdout: {suffix: "line 100\n"}, spill.error: {len: {min: 1}}}

- name: spill-follows-no-symlink
  systems: [unix]
  steps:
    - {do: make_file, fields: {path: precious, text: untouched}}
    - {do: make_file, fields: {path: all.log, link: precious}}
    - run: {fixture: lines=100, max_output_bytes: 200, spill: "{{dir}}/all.log"}
      expect: {exit_code: 0, stdout: {suffix: "line 100\n"}}
      files: {precious: untouched}

- name: spill-to-a-fifo-does-not-block
  systems: [unix]
  steps:
    - run: {command: "mkfifo all.log"}
    - run: {fixture: lines=20000, max_output_bytes: 200, spill: "{{dir}}/all.log"}
      expect: {exit_code: 0, stdout: {suffix: "line 20000\n"}}

- name: spill-has-the-bytes-as-written
  run: {fixture: 'print=\x1b[1m\xff', clean: true, max_output_bytes: 1, spill: "{{dir}}{{sep}}all.log"}
  files: {all.log: !!binary G1sxbf8=}

- name: no-lines
  run: {fixture: lines=3, max_output_lines: 0}
  expect: {stdout: "", stdout_lines: 3, truncated: true}

- name: lines-of-utf-16
  run: {fixture: 'repeat=50:\x0a\x4e\n\x00', encoding: utf-16le, max_output_lines: 5, truncate: head}
  expect: {stdout: {prefix: "上\n上\n", lines: {max: 5}}, stdout_lines: 50}

- name: the-limit-counts-cleaned-text
  run: {fixture: 'repeat=5000:\r\x1b[Kworking print=\r\x1b[Kdone\n', clean: true, max_output_bytes: 100, on_overflow: stop}
  expect: {outcome: exited, stdout: "done\n", truncated: false}
