# Jobs that a caller drives while they run.

- name: wait
  steps:
    - {start: {fixture: "pid await=go exit=6"}, as: job, expect: {pid: {min: 1}}, alive: [job]}
    - {do: make_file, fields: {path: go}}
    - {call: job.wait, expect: &result {exit_code: 6, pid: "{{.job.pid}}", stdout: "{{.job.pid}}\n"}}
    - {call: job.wait, expect: *result}
    - {call: job.stop, expect: *result}

- name: wait-runs-out-and-leaves-the-job
  steps:
    - {start: {fixture: hang, grace_ms: 200}, as: job}
    - {call: job.wait, fields: {timeout_ms: 200}, error: {kind: timeout}, took: [200, 1000], alive: [job]}
    - {call: job.stop, expect: {outcome: canceled}}

- name: timeout-needs-no-waiter
  steps:
    - start: {fixture: "session [ hang ] hang", timeout_ms: 700, grace_ms: 0}
    - {do: pause, fields: {ms: 700}}
    - {do: await_gone, took: [0, 1000]}
    - {call: job.wait, expect: {outcome: timed_out}}

- name: stop
  steps:
    - {start: {fixture: 'print=partial session [ deaf mark=ready hang ] hang', grace_ms: 200}, await: {ready: x}}
    - {call: job.stop, expect: {outcome: canceled, stdout: partial, leftover_names: [fixture]}, took: [0, 1200]}

- name: stop-at-once
  repeat: {rounds: 5}
  each:
    - start: {fixture: "child [ hang ] hang", grace_ms: 100}
    - {call: job.stop, expect: {outcome: canceled}}

- name: stop-with-another-signal
  systems: [unix]
  steps:
    - {start: {fixture: "child [ trap=asked mark=ready hang ] trap=asked mark=ready hang"}, await: {ready: xx}}
    - call: job.stop
      fields: {signal: SIGINT}
      expect: {outcome: canceled, exit_code: 0}
      files: {asked: "interrupt\ninterrupt\n"}

- name: stop-with-another-grace
  steps:
    - {start: {fixture: "deaf mark=ready hang", grace_ms: 20000}, await: {ready: x}}
    - {call: job.stop, fields: {grace_ms: 100}, expect: {outcome: canceled}, took: [0, 1100]}

- name: second-stop-shortens-the-grace
  systems: [unix]
  needs: [concurrency]
  steps:
    - {start: {fixture: "count=asked mark=ready hang", grace_ms: 20000}, await: {ready: x}}
    - {call: job.stop, background: true, await: {asked: "terminated\n"}}
    - {call: job.stop, fields: {grace_ms: 0}, expect: {outcome: canceled, signal: SIGKILL}, took: [0, 1000]}
    - {do: join, expect: {outcome: canceled}}

- name: stop-reaches-a-waiter
  needs: [concurrency]
  steps:
    - start: {fixture: hang, grace_ms: 200}
    - {call: job.wait, background: true}
    - {call: job.stop, expect: {outcome: canceled}}
    - {do: join, expect: {outcome: canceled}}

- name: signal-reaches-the-whole-tree
  systems: [linux]
  steps:
    - start: {fixture: "daemon [ count=got mark=ready hang ] count=got mark=ready hang", grace_ms: 0}
      as: job
      await: {ready: xx}
    - {call: job.signal, fields: {signal: SIGHUP}, await: {got: "hangup\nhangup\n"}, alive: [job]}
    - {call: job.signal, fields: {signal: 9}}
    - {call: job.wait, expect: {outcome: signaled, signal: SIGKILL}}

- name: unknown-signal
  steps:
    - {start: {fixture: hang, grace_ms: 200}, as: job}
    - {call: job.signal, fields: {signal: SIGNOPE}, error: {kind: invalid, message: {contains: SIGNOPE}}}
    - {call: job.stop, fields: {signal: SIGNOPE}, error: {kind: invalid}, alive: [job]}
    - {call: job.stop, expect: {outcome: canceled}}

- name: write-and-close
  steps:
    - start: {fixture: cat, stdin: pipe}
    - {call: job.write, body: "one\n"}
    - {call: job.wait_for, fields: {text: one}}
    - {call: job.write, body: "{{lines 1 30000}}"}
    - call: job.close_input
    - {call: job.wait, expect: {exit_code: 0, stdout: "one\n{{lines 1 30000}}"}}

- name: input-comes-before-writes
  steps:
    - start: {fixture: cat, stdin: pipe, input: "{{lines 1 20000}}"}
    - {call: job.write, body: last}
    - call: job.close_input
    - {call: job.wait, expect: {stdout: "{{lines 1 20000}}last"}}

- name: written-text-takes-the-encoding
  steps:
    - start: {fixture: cat, stdin: pipe, encoding: gbk, input: 你}
    - {call: job.write, fields: {text: true}, body: 好}
    - call: job.close_input
    - {call: job.wait, expect: {stdout: 你好, stdout_bytes: 4}}

- name: write-after-the-end
  steps:
    - start: {fixture: exit=0, stdin: pipe}
    - call: job.wait
    - {call: job.write, body: late, error: {kind: {any: [system, closed]}}}

- name: write-without-a-pipe
  steps:
    - start: {fixture: hang, grace_ms: 0}
    - {call: job.write, body: lost, error: {kind: invalid}}
    - call: job.stop

- name: blocked-write-ends-with-the-job
  steps:
    - start: {fixture: hang, stdin: pipe, timeout_ms: 700, grace_ms: 0}
    - {call: job.write, body: '{{repeat "x" 2000000}}', error: {kind: {any: [system, closed]}}, took: [0, 1700]}
    - {call: job.wait, expect: {outcome: timed_out}}

- name: extra-pipes-both-ways
  systems: [unix]
  steps:
    - start: {fixture: "fd=3 cat=4", extra_pipes: {"3": output, "4": input}, live: [3]}
    - {call: job.write, fields: {fd: 4}, body: through}
    - {call: job.close_input, fields: {fd: 4}}
    - {do: read_live, expect: {fd3: through}}
    - {call: job.wait, expect: {exit_code: 0, fd3: through}}

- name: set-timeout-shortens
  steps:
    - start: {fixture: hang, grace_ms: 0}
    - {call: job.set_timeout, fields: {timeout_ms: 0}, error: {kind: invalid}}
    - {call: job.set_timeout, fields: {timeout_ms: 300}}
    - {call: job.wait, expect: {outcome: timed_out, duration_ms: {min: 300}}, took: [0, 1000]}

- name: set-timeout-extends
  steps:
    - run: {fixture: exit=0} # so that a keeper is ready
    - start: {fixture: pause=2500ms, timeout_ms: 2000}
    - {call: job.set_timeout, fields: {timeout_ms: 20000}}
    - {call: job.wait, expect: {outcome: exited}}

- name: set-timeout-lifts
  steps:
    - run: {fixture: exit=0} # so that a keeper is ready
    - start: {fixture: pause=2500ms, timeout_ms: 2000}
    - {call: job.set_timeout, fields: {timeout_ms: null}}
    - {call: job.wait, expect: {outcome: exited}}

- name: wait-for-text
  steps:
    - start: {fixture: 'print=starting\n await=go fd=2 trickle=réady.*\n hang', grace_ms: 0}
    - {call: job.wait_for, fields: {text: "starting\n"}}
    - {do: make_file, fields: {path: go}}
    - {call: job.wait_for, fields: {text: "réady.*"}, expect: {match: "réady.*"}}
    - {call: job.wait_for, fields: {text: starting}, expect: {match: starting}}
    - call: job.stop

- name: wait-for-text-cut-by-the-other-stream
  steps:
    - start: {fixture: 'print=listen await=a fd=2 print=warning\n await=b fd=1 print=ing\n'}
    - {call: job.wait_for, fields: {text: listen}}
    - {do: make_file, fields: {path: a}}
    - {call: job.wait_for, fields: {text: "warning\n"}}
    - {do: make_file, fields: {path: b}}
    - {call: job.wait_for, fields: {text: listening}, expect: {match: listening}}
    - call: job.wait

- name: wait-for-a-pattern
  steps:
    - start: {fixture: 'print=port=1;port=22; hang', grace_ms: 0}
    - {call: job.wait_for, fields: {pattern: 'port=(\d+);'}, as: first, expect: {match: "port=1;", groups: ["1"]}}
    - {call: job.wait_for, fields: {pattern: 'port=(\d+);', cursor: "{{.first.cursor}}"}, expect: {groups: ["22"]}}
    - call: job.stop

- name: wait-for-a-prompt-in-cleaned-output
  steps:
    - start: {fixture: 'print=10%\rok.\n print=name? await=a print=me\nname? await=b print=\rdone.\n', clean: true}
    - {call: job.wait_for, fields: {text: "ok.\nname?"}, as: first}
    - {call: job.wait_for, fields: {text: "name?", cursor: "{{.first.cursor}}", timeout_ms: 0}, error: {kind: timeout}}
    - {do: make_file, fields: {path: a}}
    - {call: job.wait_for, fields: {pattern: 'name\?', cursor: "{{.first.cursor}}"}, expect: {match: "name?"}}
    - {do: make_file, fields: {path: b}}
    - {call: job.wait, expect: {stdout: "ok.\nname?me\ndone.\n"}}
    - {call: job.read, expect: {body: "ok.\nname?me\nname?\ndone.\n"}}

- name: wait-for-a-prompt-over-a-progress-line
  steps:
    - start: {fixture: 'print=working\rPassword:\x20 await=go print=*\b\x20\b\n', clean: true}
    - {call: job.wait_for, fields: {text: "Password: "}}
    - {do: make_file, fields: {path: go}}
    - call: job.wait
    - {call: job.read, expect: {body: "Password: \n"}}

- name: wait-for-runs-out
  steps:
    - {start: {fixture: "print=other hang", grace_ms: 0}, as: job}
    - {call: job.wait_for, fields: {text: ready, timeout_ms: 200}, error: {kind: timeout}, took: [200, 1000], alive: [job]}
    - call: job.stop

- name: wait-for-sees-the-end
  steps:
    - start: {fixture: "print=crashed exit=1"}
    - {call: job.wait_for, fields: {text: ready}, error: {kind: ended}}
    - {call: job.wait, expect: {exit_code: 1}}
    - {call: job.wait_for, fields: {text: crashed}, expect: {match: crashed}}

- name: wait-for-tells-how-a-server-crashed
  steps:
    - start: {fixture: 'lines=5000 fd=2 print=port\x20in\x20use\n exit=73', merge: true}
    - call: job.wait_for
      fields: {text: listening}
      error: {kind: ended, message: {regexp: '(?s)\b73\b.*line 5000\nport in use', len: {max: 10000}}}

- name: read-beside-a-slow-search
  needs: [concurrency]
  heavy: true
  steps:
    - {start: {fixture: "lines=100000 mark=wrote tick=5ms hang", grace_ms: 0, max_output_bytes: 100}, await: {wrote: x}}
    - {call: job.read, as: first}
    - {call: job.wait_for, fields: {pattern: '[\s\S]{0,1000}ERROR!', timeout_ms: 600}, background: true}
    - repeat: {rounds: 5}
      each:
        - {do: pause, fields: {ms: 50}}
        - {call: job.read, fields: {cursor: "{{.first.cursor}}"}, expect: {gap: 0}, took: [0, 300]}
    - {do: join, error: {kind: timeout}, took: [0, 1500]}
    - call: job.stop

- name: read-by-cursor
  steps:
    - start: {fixture: 'print=one\n await=go fd=2 print=two\n'}
    - {call: job.wait_for, fields: {text: "one\n"}}
    - {call: job.read, as: first, expect: {body: "one\n", gap: 0, done: false}}
    - {call: job.read, fields: {cursor: "{{.first.cursor}}"}, expect: {body: "", cursor: "{{.first.cursor}}"}}
    - {do: make_file, fields: {path: go}}
    - call: job.wait
    - {call: job.read, fields: {cursor: "{{.first.cursor}}"}, expect: {body: "two\n", gap: 0, done: true}}

- name: read-never-splits-a-character
  steps:
    - start: {fixture: 'print=a\xe2\x82 await=go print=\xac', encoding: utf-8}
    - {call: job.wait_for, fields: {text: a}}
    - {call: job.read, as: first, expect: {body: a}}
    - {do: make_file, fields: {path: go}}
    - call: job.wait
    - {call: job.read, fields: {cursor: "{{.first.cursor}}"}, expect: {body: €}}

- name: unread-job-never-blocks-and-reports-the-gap
  steps:
    - {start: {fixture: "repeat=3000000:€ print=end mark=wrote", max_output_bytes: 100}, await: {wrote: x}}
    - {call: job.wait, expect: {stdout_bytes: 9000003}}
    - {call: job.read, expect: {gap: {min: 1}, body: {prefix: €, suffix: €end}}}

- name: server-from-start-to-close
  steps:
    - {call: runner.open, as: runner, fields: {grace_ms: 200}}
    - {start: {fixture: 'serve=address print=listening\n hang'}, runner: runner, as: server}
    - {call: job.wait_for, fields: {text: "listening\n"}, as: ready}
    - {run: {fixture: get=address}, runner: runner, expect: {stdout: "served\n"}}
    - {call: job.wait_for, job: server, fields: {text: "a request\n"}}
    - {call: job.read, job: server, fields: {cursor: "{{.ready.cursor}}"}, expect: {body: {prefix: "a request\n"}}}
    - {call: runner.close, runner: runner, gone: [server]}
