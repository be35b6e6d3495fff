# Nothing is left behind, nothing else is touched, and the call is back in time.
# After every result the harness itself checks that the job's processes are gone.

- name: timeout-skips-the-rest
  systems: [unix]
  run: {command: "sleep 2; touch marker", timeout_ms: 1000}
  expect: {outcome: timed_out, exit_code: null, signal: SIGTERM, signal_number: 15}
  took: [1000, 1500]
  never: [marker]

- name: timeout-in-a-subshell
  systems: [unix]
  run: {command: "(sleep 2; touch marker) & wait", timeout_ms: 1000}
  expect: {outcome: timed_out}
  took: [1000, 1500]
  never: [marker]

- name: timeout-with-setsid-and-a-subshell
  systems: [linux]
  run: {command: "setsid sleep 60 & (sleep 2; touch marker) & wait", timeout_ms: 1000}
  expect: {outcome: timed_out, cleanup: verified}
  took: [1000, 1500]
  never: [marker]

- name: timeout-with-setsid
  systems: [linux]
  steps:
    - do: bystander
    - run: {command: "setsid sleep 30 & sleep 30", timeout_ms: 1000}
      provided: {leftover_names: {contains: sleep}}
      expect: {outcome: timed_out, cleanup: verified}
      took: [1000, 1500]

- name: timeout-of-a-tree
  run:
    fixture: "group [ mark=ready hang ] session [ mark=ready hang ] child [ child [ mark=ready hang ] ] hang"
    timeout_ms: 2000
    grace_ms: 200
  provided: {ready: xxx}
  expect: {outcome: timed_out}
  took: [2000, 2900]

- name: timeout-of-a-stopped-process
  systems: [unix]
  run: {command: "sleep 30 & kill -STOP $!; kill -STOP $$", timeout_ms: 1000, grace_ms: 20000}
  expect: {outcome: timed_out}
  took: [1000, 1500]

- name: timeout-with-closed-output
  run: {fixture: "close-output hang", timeout_ms: 500, grace_ms: 0}
  expect: {outcome: timed_out}
  took: [500, 1200]

- name: timeout-with-unread-input
  run: {fixture: hang, input: '{{repeat "x" 1000000}}', timeout_ms: 500, grace_ms: 0}
  expect: {outcome: timed_out}
  took: [500, 1200]

- name: exit-leaves-a-subshell
  systems: [unix]
  run: {command: "(sleep 2; touch marker) & exit 0"}
  expect: {outcome: exited, exit_code: 0, leftovers: {len: {min: 1}}}
  took: [250, 500]
  never: [marker]

- name: exit-leaves-a-holder-of-stdout
  systems: [unix]
  run: {command: "sleep 30 & echo done"}
  expect: {outcome: exited, stdout: "done\n", leftovers: {len: 1}}
  took: [0, 1000]

- name: exit-leaves-a-writer
  systems: [unix]
  run: {command: "(while :; do echo tick; sleep .05; done) & echo started"}
  expect: {outcome: exited, exit_code: 0, stdout: {contains: "started\n"}}
  took: [0, 1000]

- name: exit-leaves-a-flood
  heavy: true
  run: {fixture: "child [ mark=ready flood ] await=ready", grace_ms: 200}
  expect: {outcome: exited, exit_code: 0}
  took: [0, 1500]

- name: exit-leaves-a-child
  run: {fixture: "child [ mark=ready tick=20ms hang ] await=ready exit=4"}
  expect: {outcome: exited, exit_code: 4, leftover_names: [fixture]}

- name: exit-leaves-a-group
  run: {fixture: "group [ mark=ready hang ] await=ready", grace_ms: 200}
  expect: {outcome: exited, exit_code: 0, leftover_names: [fixture]}

- name: exit-leaves-a-session
  systems: [linux, windows]
  run: {fixture: "session [ mark=ready hang ] await=ready", grace_ms: 200}
  expect: {outcome: exited, exit_code: 0, leftover_names: [fixture]}

- name: exit-leaves-a-daemon
  systems: [linux, windows]
  steps:
    - do: bystander
    - run: {fixture: "daemon [ deaf mark=ready hang ] await=ready", grace_ms: 200}
      expect: {outcome: exited, exit_code: 0, leftover_names: [fixture]}

- name: exit-leaves-a-shell-daemon
  systems: [linux]
  run:
    command: (setsid env -i bash -c 'touch ready; sleep 30; touch marker' "$PINFOLD_TEST_TOKEN" <&- >&- 2>&- &); until [ -e ready ]; do sleep .01; done
  expect: {outcome: exited, exit_code: 0, leftover_names: {contains: bash}}
  never: [marker]

- name: exit-leaves-a-child-of-a-thread
  run: {fixture: "child [ deaf thread [ deaf mark=ready hang ] hang ] await=ready", grace_ms: 100}
  expect: {outcome: exited, leftover_names: [fixture, fixture]}

- name: exit-leaves-nothing-and-does-not-linger
  systems: [unix]
  run: {command: "true", grace_ms: 20000}
  expect: {outcome: exited, leftovers: []}
  took: [0, 240]

- name: exit-lets-a-tee-finish
  systems: [unix]
  run: {command: "echo hi > >(sleep .02; tee log)"}
  provided: {duration_ms: {max: 250}}
  expect: {outcome: exited, exit_code: 0, stdout: "hi\n", leftovers: []}
  files: {log: "hi\n"}

- name: exit-is-not-relabelled-by-the-deadline
  systems: [unix]
  run: {fixture: "child [ deaf mark=ready hang ] await=ready exit=7", timeout_ms: 1500, grace_ms: 1600}
  provided: {exit_code: 7, leftovers: {len: 1}, duration_ms: {min: 1500, max: 3100}}
  expect: {outcome: exited}

- name: leftover-has-an-awkward-name
  systems: [linux]
  run: {command: "ln -s \"$(command -v sleep)\" 'a) S 1 (b'; './a) S 1 (b' 30 & until grep -q '^a)' /proc/$!/comm; do :; done"}
  expect: {outcome: exited, leftover_names: ["a) S 1 (b"]}

- name: leftover-has-a-name-that-is-not-utf-8
  systems: [linux]
  run: {command: "n=$'x\\xff\\xe2'; ln -s \"$(command -v sleep)\" $n; ./$n 30 & until grep -aq '^x' /proc/$!/comm; do :; done"}
  expect: {outcome: exited, leftover_names: [{prefix: x}]}

- name: until-eof-times-out
  systems: [unix]
  run: {command: "(sleep 2; touch marker) & exit 0", until: eof, timeout_ms: 1000}
  provided: {exit_code: 0}
  expect: {outcome: timed_out, ok: false}
  took: [1000, 1500]
  never: [marker]

- name: until-eof-waits-for-late-output
  run: {fixture: 'child [ pause=700ms print=late\n ] print=early\n exit=2', until: eof}
  expect: {outcome: exited, exit_code: 2, stdout: "early\nlate\n", leftovers: []}

- name: until-eof-ends-what-has-closed-its-output
  systems: [unix]
  run: {command: "sleep 30 >/dev/null 2>&1 & echo done", until: eof}
  expect: {outcome: exited, stdout: "done\n", leftovers: {len: 1}}
  took: [0, 1000]

- name: until-eof-waits-for-the-exit-too
  run: {fixture: "close-output pause=500ms exit=5", until: eof}
  expect: {outcome: exited, exit_code: 5}

- name: trap-runs
  systems: [unix]
  run: {command: "trap 'rm lock && touch trapped; exit' TERM; touch lock; sleep 30 & : >ready; wait", timeout_ms: 1000}
  provided: {ready: ""}
  expect: {outcome: timed_out}
  took: [1000, 1500]
  files: {trapped: ""}
  never: [lock]

- name: trap-output-and-code-are-kept
  systems: [unix]
  run: {command: "trap 'sleep .2; echo bye; exit 0' TERM; sleep 30 & : >ready; wait", timeout_ms: 1000}
  provided: {ready: ""}
  expect: {outcome: timed_out, ok: false, exit_code: 0, stdout: "bye\n"}

- name: deaf-is-killed-after-grace
  systems: [unix]
  run: {command: "trap '' TERM; : >ready; sleep 30", timeout_ms: 1000}
  provided: {ready: ""}
  expect: {outcome: timed_out, signal: SIGKILL, signal_number: 9}
  took: [3000, 3600]

- name: grace-zero-does-not-ask
  run: {fixture: "trap=asked mark=ready hang", timeout_ms: 1000, grace_ms: 0}
  provided: {ready: x}
  expect: {outcome: timed_out}
  took: [1000, 1500]
  never: [asked]

- name: everyone-is-asked-once
  needs: [no-hangup]
  systems: [linux]
  run:
    fixture: >-
      child [ session [ count=asked mark=ready hang ] thread [ count=asked mark=ready hang ] count=asked mark=ready hang ]
      daemon [ count=asked mark=ready hang ] count=asked mark=ready hang
    timeout_ms: 1500
    grace_ms: 1000
  provided: {ready: xxxxx}
  expect: {outcome: timed_out, signal: SIGKILL, leftovers: {len: 4}}
  files: {asked: '{{repeat "terminated\n" 5}}'}

- name: children-born-during-grace
  systems: [linux]
  run:
    command: trap 'for i in 1 2 3 4 5 6 7 8; do setsid sleep 30 & sleep .05; done' TERM; sleep 30 & wait; sleep 30
    timeout_ms: 500
    grace_ms: 200
  expect: {outcome: timed_out}

- name: wide-tree
  heavy: true
  run: {fixture: "wide=40 [ deaf hang ] print=started", grace_ms: 100}
  expect: {outcome: exited, stdout: started, leftovers: {len: 40}}

- name: deep-tree
  heavy: true
  run: {fixture: "deep=25 [ deaf mark=ready hang ] await=25*ready", grace_ms: 100}
  expect: {outcome: exited, leftovers: {len: 25}}

# A search can miss a process that keeps changing its pid, but not its lock.
- name: hopping-pids
  systems: [linux]
  heavy: true
  steps:
    - run: {fixture: "lock=lock child [ hop=ready ] await=ready", grace_ms: 0}
      provided: {cleanup: verified} # a starved keeper may need more than its budget
      expect: {outcome: exited}
      took: [0, 1500]
    - do: inspect
      fields: {path: lock}
      expect: {locked: false}

# It looks like a zombie, and shows no token, while its other threads run.
- name: first-thread-has-exited
  needs: [no-hangup]
  systems: [linux]
  steps:
    - run: {fixture: "lock=lock child [ child [ trap=asked behead=ready ] hang ] await=ready", grace_ms: 20000}
      expect: {outcome: exited, leftovers: {len: 2}}
      took: [0, 1500]
      files: {asked: "terminated\n"}
    - {do: inspect, fields: {path: lock}, expect: {locked: false}}

- name: in-a-pid-namespace-of-its-own
  systems: [linux]
  run:
    command: (unshare -Urpf fixture daemon [ deaf mark=ready hang ] deaf hang || fixture mark=ready hang) & fixture await=ready
    grace_ms: 100
  expect: {outcome: exited}

- name: zombie-is-no-leftover
  systems: [linux]
  run:
    command: >-
      (fixture await=go & echo $! >zombie; exec fixture mark=go hang) &
      until [ -s zombie ] && read p <zombie && grep -q "^State:.Z" /proc/$p/status && grep -q "^Threads:.1$" /proc/$p/status;
      do sleep .01; done
  expect: {outcome: exited, leftovers: {len: 1}}

- name: another-users-process-survives
  systems: [linux]
  through: "*/root"
  host: unable-to-kill-others
  steps:
    - run: {command: "(sleep 30 & fixture user=65534 print=ready pause=5s &) | head -c 5", grace_ms: 100}
      provided: {duration_ms: {max: 3500}}
      expect: {outcome: exited, exit_code: 0, ok: false, cleanup: incomplete, leftover_names: {contains: fixture}}
      took: [0, 2000]
    - {run: {command: "echo next"}, expect: {stdout: "next\n", leftovers: []}}
    - do: await_gone

- name: cancel-at-once
  needs: [cancel-of-any-call]
  repeat: {rounds: 5}
  each:
    - {run: {fixture: "child [ hang ] hang", grace_ms: 100}, background: true}
    - {do: cancel, expect: {outcome: canceled}}

- name: cancel-of-a-pipeline
  systems: [unix]
  steps:
    - run: {command: "sleep 30 | (touch ready; exec cat)"}
      background: true
      await: {ready: ""}
    - do: cancel
      expect: {outcome: canceled}
      took: [0, 300]

- name: cancel-keeps-partial-output
  steps:
    - run: {fixture: 'print=partial\n session [ mark=ready hang ] hang', grace_ms: 200}
      background: true
      await: {ready: x}
    - do: cancel
      expect: {outcome: canceled, stdout: "partial\n"}

- name: cancel-waits-for-the-cleanup
  systems: [unix]
  steps:
    - run: {fixture: "child [ deaf mark=ready hang ] hang", grace_ms: 600}
      background: true
      await: {ready: x}
    - do: cancel
      expect: {outcome: canceled}
      took: [600, 1300]

- name: cancel-spares-another-job
  needs: [concurrency, cancel-of-any-call]
  steps:
    - run: {fixture: "mark=first await=go print=lived"}
      as: first
      background: true
      await: {first: x}
    - run: {fixture: "mark=second hang", grace_ms: 200}
      background: true
      await: {second: x}
    - do: cancel
      expect: {outcome: canceled}
      alive: [first]
    - {do: make_file, fields: {path: go}}
    - do: join
      expect: {outcome: exited, stdout: lived}

- name: kill-0
  systems: [unix]
  steps:
    - do: bystander
    - run: {command: "kill -TERM 0; sleep 30"}
      expect: {outcome: signaled, signal: SIGTERM, signal_number: 15}
    - run: {command: "kill -KILL 0"}
      expect: {outcome: signaled, signal: SIGKILL}
    - run: {command: "echo alive"}
      expect: {stdout: "alive\n"}

- name: kill-0-spares-another-job
  systems: [unix]
  needs: [concurrency]
  steps:
    - run: {fixture: "mark=ready await=go print=lived"}
      background: true
      await: {ready: x}
    - run: {command: "kill -TERM 0; sleep 30"}
      expect: {outcome: signaled, signal: SIGTERM}
    - {do: make_file, fields: {path: go}}
    - do: join
      expect: {outcome: exited, stdout: lived}

- name: keeper-killed
  systems: [linux]
  steps:
    - run: {command: "echo before; setsid sleep 30 & kill -9 $PPID"}
      expect: {outcome: lost, cleanup: verified, stdout: "before\n"}
      took: [0, 1000]
    - run: {command: "echo next"}
      expect: {outcome: exited, stdout: "next\n"}

- name: keeper-killed-never-runs-twice
  systems: [linux]
  run: {command: "echo -n x >>runs; kill -9 $PPID; sleep 30"}
  expect: {outcome: lost, cleanup: verified}
  files: {runs: x}

- name: keeper-stopped
  systems: [linux]
  run: {command: "setsid sleep 30 & kill -STOP $PPID; sleep 30", timeout_ms: 5000, grace_ms: 200}
  expect: {outcome: lost, cleanup: verified}

- name: keeper-asked-to-end
  systems: [linux]
  steps:
    - run: {command: "setsid sleep 30 & kill -TERM $PPID; sleep 30", grace_ms: 200}
      expect: {ok: false, cleanup: verified}
      took: [0, 1200]
    - run: {command: "echo next"}
      expect: {outcome: exited, stdout: "next\n"}

- name: keeper-and-guard-killed
  systems: [linux]
  steps:
    - run: {command: 'read -r _ _ _ guard _ </proc/$PPID/stat; kill -STOP $guard; kill -9 $PPID $guard; sleep 1.5', timeout_ms: 5000}
      expect: {outcome: lost, cleanup: unverified}
      took: [0, 1200]
    - do: await_gone
    - run: {command: "echo next"}
      expect: {outcome: exited, stdout: "next\n"}

- name: many-at-once
  heavy: true
  needs: [concurrency]
  steps:
    - repeat: {rounds: 12}
      each:
        - {run: {fixture: "mark=ready await=12*ready print=job{{round}}"}, background: true}
      await: {ready: xxxxxxxxxxxx}
    - repeat: {rounds: 12}
      each:
        - {do: join, expect: {ok: true, stdout: "job{{round}}"}}

- name: nested
  systems: [linux]
  run:
    command: '{{built "pinfold"}} run --on-leftovers release --stdout null --stderr null -- fixture daemon [ mark=ready hang ] await=ready'
    grace_ms: 500
  expect: {outcome: exited, exit_code: 0, leftover_names: {contains: fixture}}
