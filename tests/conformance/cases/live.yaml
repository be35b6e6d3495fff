# Live output gives every byte, whatever else its reader does meanwhile.

- name: gives-every-byte-to-a-slow-reader
  steps:
    - start: {fixture: "lines=30000 fd=2 print=err", live: true, max_output_bytes: 100}
    - {do: pause, fields: {ms: 500}}
    - {do: read_live, fields: {pause_ms: 5}, expect: {stdout: "{{lines 1 30000}}", stderr: err}}
    - {call: job.wait, expect: {outcome: exited, truncated: true}}

- name: output-outlasts-the-job
  steps:
    - start: {fixture: print=kept, live: [1]}
    - {call: job.wait, expect: {stdout: kept}}
    - {do: read_live, expect: {stdout: kept}}

- name: comes-before-the-end
  steps:
    - start: {fixture: "print=prompt hang", live: true, grace_ms: 0}
    - {do: read_live, fields: {pieces: 1}, expect: {stdout: prompt}}
    - call: job.stop

- name: character-split-by-a-pause
  systems: [unix]
  steps:
    - start: {command: 'printf ''\xe2\x82''; sleep .1; printf ''\xac''', live: true}
    - {do: read_live, expect: {pieces: [€]}}
    - {call: job.wait, expect: {stdout: €}}

- name: bytes
  steps:
    - start: {fixture: 'print=a\x00b\xff', live: true, live_format: bytes, encoding: utf-8}
    - {do: read_live, expect: {stdout: !!binary YQBi/w==}}
    - {call: job.wait, expect: {stdout: "a\0b\ufffd"}}

- name: lines
  steps:
    - start: {fixture: 'trickle=one\ntwo\n', live: true, live_format: lines}
    - {do: read_live, expect: {stdout: "one\ntwo\n", pieces: {every: {suffix: "\n"}}}}
    - call: job.wait

- name: is-decoded-and-cleaned
  steps:
    - start: {fixture: 'trickle=\x1b[1m\xc4\xe3\x1b[0m\n', live: true, encoding: gbk, clean: true}
    - {do: read_live, expect: {stdout: "你\n"}}
    - call: job.wait

- name: backpressure-pauses-the-idle-timeout
  steps:
    - start: {fixture: "repeat=6000000:x mark=wrote", live: true, idle_timeout_ms: 2000, max_output_bytes: 100}
    - {do: pause, fields: {ms: 2600}}
    - {do: inspect, fields: {path: wrote}, expect: {exists: false}}
    - {do: read_live, expect: {stdout: {len: 6000000}}}
    - {call: job.wait, expect: {outcome: exited}}

- name: backpressure-does-not-pause-the-timeout
  steps:
    - start: {fixture: flood, live: true, timeout_ms: 700, grace_ms: 200, max_output_bytes: 100}
    - {call: job.wait, expect: {outcome: timed_out}, took: [0, 1900]}

- name: stop-with-unread-live-output
  steps:
    - start: {fixture: flood, live: true, grace_ms: 200, max_output_bytes: 100}
    - {do: read_live, fields: {pieces: 1}}
    - {call: job.stop, expect: {outcome: canceled}, took: [0, 1200]}

# The texts below have 7 bytes, so a lost or repeated block of a pipe's size shows.

- name: large-write-with-a-late-reader
  through: "*/user"
  needs: [concurrency]
  heavy: true
  steps:
    - &echoing {start: {fixture: cat, stdin: pipe, live: [1], max_output_bytes: 100, grace_ms: 0}}
    - {call: job.write, body: &40MB '{{repeat "abcdef\n" 5720000}}', background: true}
    - {do: pause, fields: {ms: 300}}
    - {do: read_live, fields: {bytes: 40040000}, expect: {stdout: *40MB}}
    - do: join
    - call: job.close_input
    - {call: job.wait, expect: {exit_code: 0, stdout_bytes: 40040000}}

- name: large-write-and-then-a-read
  through: "*/user"
  heavy: true
  steps:
    - *echoing
    - {call: job.write, body: &24MiB '{{repeat "abcdef\n" 3600000}}'}
    - call: job.close_input
    - {do: read_live, expect: {stdout: *24MiB}}
    - {call: job.wait, expect: {exit_code: 0}}

- name: write-fails-past-the-backlog
  through: "*/user"
  heavy: true
  steps:
    - *echoing
    - repeat: {rounds: 8}
      each:
        - {call: job.write, body: '{{repeat "abcdef\n" 1198000}}'} # just under 8 MiB
    - call: job.write
      body: '{{repeat "abcdef\n" 1198000}}'
      error: {kind: overflow, message: {all: [{contains: 64 MiB}, {contains: read}]}}
    - {do: read_live, fields: {pieces: 1}, expect: {stdout: {prefix: "abcdef\n"}}}
    - call: job.stop
    - call: job.drop

- name: timed-waits-inside-the-readers-loop
  through: "*/user"
  heavy: true
  steps:
    - start: {fixture: 'repeat=10000000:abcdef\n', live: [1], max_output_bytes: 100}
    - {do: read_live, fields: {waits: 20}, expect: {stdout: '{{repeat "abcdef\n" 10000000}}'}}
    - {call: job.wait, expect: {exit_code: 0}}

- name: wait-and-then-a-read
  needs: [unread]
  steps:
    - start: {fixture: 'repeat=300000:abcdef\n', live: [1], max_output_bytes: 100}
    - {call: job.wait, fields: {unread: [1]}, expect: {exit_code: 0}}
    - {do: read_live, expect: {stdout: '{{repeat "abcdef\n" 300000}}'}}
