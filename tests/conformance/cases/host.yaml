# The host dies, is in an awkward state, or must be left as it was.

- name: killed
  host: own
  steps:
    - run: {fixture: "session [ mark=ready hang ] child [ deaf mark=ready hang ] mark=ready hang", grace_ms: 300}
      background: true
      await: {ready: xxx}
    - do: kill_host
    - {do: await_gone, took: [0, 1300]}

- name: killed-with-setsid-and-a-subshell
  systems: [linux]
  host: own
  steps:
    - run: {command: "setsid sleep 60 & (sleep 2; touch marker) & touch ready; wait"}
      background: true
      await: {ready: ""}
    - do: kill_host
    - {do: await_gone, took: [0, 1000], never: [marker]}

- name: killed-and-the-job-gets-its-grace
  systems: [unix]
  host: own
  steps:
    - run: {command: "sleep 30 & trap 'sleep .2; touch trapped; exit' TERM; touch ready; wait", grace_ms: 10000}
      background: true
      await: {ready: ""}
    - do: kill_host
    - {do: await_gone, files: {trapped: ""}}

- name: exits-with-a-job-running
  host: own
  steps:
    - {start: {fixture: "session [ mark=ready hang ] hang", grace_ms: 200}, await: {ready: x}}
    - {do: close_host, took: [0, 3000]}
    - {do: await_gone, took: [0, 1200]}

- name: its-server-is-killed
  systems: [linux]
  through: "*-stdio/*"
  host: own
  steps:
    - run:
        command: read -r _ _ _ guard _ </proc/$PPID/stat; read -r _ _ _ server _ </proc/$guard/stat; setsid sleep 30 & kill -9 $server; wait
      expect: {outcome: lost, cleanup: unverified}
    - {do: await_gone, took: [0, 1000]}
    - {run: {command: "echo next"}, expect: {stdout: "next\n"}}

- name: frozen-cannot-stretch-the-deadline
  systems: [linux]
  host: own
  steps:
    - run: {fixture: "session [ deaf mark=ready hang ] hang", timeout_ms: 4000, grace_ms: 100}
      background: true
      await: {ready: x}
    - {do: signal_host, fields: {number: 19}}
    - {do: await_gone, took: [0, 5100]}
    - {do: signal_host, fields: {number: 18}}
    - {do: join, expect: {outcome: timed_out}}

- name: in-a-terminal
  systems: [linux]
  host: in-a-terminal
  steps:
    - run: {command: "read x </dev/tty"}
      expect: {outcome: exited, exit_code: 1, stderr: {contains: /dev/tty}}
      took: [0, 1000]
    - run: {command: "stty -F /dev/tty raw || echo scribble >/dev/tty"}
      expect: {outcome: exited, exit_code: 1}

- name: ignoring-sigpipe
  systems: [linux]
  host: ignoring-signals
  run: {command: "yes | head -1"}
  expect: {stdout: "y\n", stderr: ""}

- name: ignoring-signals
  systems: [linux]
  host: ignoring-signals
  steps: &clean-signals
    - run: {argv: [cat, /proc/self/status]}
      expect: {exit_code: 0, stdout: {regexp: 'SigBlk:\s0+\nSigIgn:\s0+\n'}}
    - run: {command: "setsid sleep 30 & sleep 30", timeout_ms: 500, grace_ms: 20000}
      expect: {outcome: timed_out, signal: SIGTERM}
      took: [500, 1200]
    - run: {command: "setsid sleep 30 & kill -9 $PPID"}
      expect: {outcome: lost, cleanup: verified}

- name: blocking-signals
  systems: [linux]
  host: blocking-signals
  steps: *clean-signals

- name: with-a-low-descriptor-limit
  systems: [linux]
  host: few-descriptors
  needs: [own-limits]
  run: {command: "ulimit -Sn"}
  expect: {stdout: "500\n"}

- name: as-pid-1
  systems: [linux]
  host: pid-1
  run: {command: "setsid sleep 30 & sleep 30", timeout_ms: 500}
  expect: {outcome: timed_out, cleanup: verified}

- name: as-pid-1-leaves-no-zombie
  systems: [linux]
  host: pid-1
  heavy: true
  steps:
    - repeat: {rounds: 1000, through: python, sample: 30}
      each:
        - {run: {command: "(: & : &) & exit 0", shell: default}, expect: {ok: true}}
    - {run: {command: "(setsid sleep 30 &); exit 0"}, expect: {leftovers: {len: 1}}}
    - {do: holdings, expect: {zombies: 0}}
    - {run: {command: "setsid sleep 30 & kill -9 $PPID"}, expect: {outcome: lost}}
    - {do: holdings, expect: {zombies: 0}}

- name: stays-responsive-under-yes
  systems: [linux]
  host: own
  heavy: true
  needs: [concurrency]
  steps:
    - run: {fixture: "repeat=2000000:x"}
    - do: holdings
    - {run: {argv: ["yes"], timeout_ms: 3000}, background: true}
    - {do: ping, fields: {ms: 2500, within_ms: 500}}
    - do: join
      expect: {outcome: timed_out, truncated: true, stdout: {prefix: "y\ny\n", len: {max: 1048576}}}
      took: [0, 1500]
    - {do: holdings, expect: {peak_memory_mib: {max: 60}}}

- name: is-on-time-under-yes
  systems: [unix]
  heavy: true
  run: {argv: ["yes"], timeout_ms: 300}
  expect: {outcome: timed_out}
  took: [300, 1000]

- name: stays-flat
  systems: [linux]
  host: own
  heavy: true
  steps:
    - repeat: {rounds: 3}
      each: &ten-runs
        - &good {run: {argv: [echo, hi]}, expect: {stdout: "hi\n"}}
        - *good
        - *good
        - *good
        - *good
        - *good
        - *good
        - {run: {argv: [cat], input: hi}, expect: {stdout: hi}}
        - {run: {argv: ["false"]}, expect: {exit_code: 1}}
        - {run: {argv: [echo], cwd: "{{dir}}/missing"}, error: {kind: start}}
    - do: holdings
    - repeat: {rounds: 1000, through: c, sample: 20}
      each: *ten-runs
    - do: holdings
      expect: {descriptors: {max: 12}, threads: {max: 16}, processes: {max: 2}, zombies: 0, memory_mib: {max: 32}}

- name: stays-flat-with-dropped-jobs
  systems: [linux]
  host: own
  heavy: true
  steps:
    - repeat: {rounds: 3}
      each: &dropped
        - start: {argv: [echo, hi], stdin: pipe, live: true}
        - call: job.drop
        - do: await_gone
    - do: holdings
    - {repeat: {rounds: 40}, each: *dropped}
    # Each job's three pipes would be 120. A few more keepers may be waiting.
    - {do: holdings, expect: {own_descriptors: {max: 30}, zombies: 0}}
