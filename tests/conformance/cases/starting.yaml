# What a command is started with.

- name: capabilities
  systems: [linux]
  call: capabilities
  expect: {mechanism: subreaper, containment: tree}

- name: require-tree
  systems: [linux, windows]
  run: {fixture: print=hi, require: tree}
  expect: {stdout: hi}

- name: argv-is-untouched
  run:
    argv: ['{{built "tests/fixture"}}', args, "", "a b", "$HOME", "*", "; touch marker", "'\"\\", "%PATH%", "é😀", "x\ny", "--json", "--"]
  expect: {stdout: "<>\n<a b>\n<$HOME>\n<*>\n<; touch marker>\n<'\"\\>\n<%PATH%>\n<é😀>\n<x\ny>\n<--json>\n<-->\n"}
  never: [marker]

- name: argv-and-env-that-are-not-utf-8
  systems: [unix]
  needs: [raw-bytes]
  run: {argv: [fixture, env=RAW, args, !!binary Yf9i], env: {RAW: !!binary /g==}, encoding: bytes}
  expect: {stdout: !!binary UkFXPf4KPGH/Yj4K}

- name: one-word-argv-sees-no-shell
  needs: [any-program]
  run: {argv: ["fixture mark=marker"]}
  error: {kind: start, code: ENOENT}
  never: [marker]

- name: default-shell
  run: {command: "fixture print=a&& fixture print=b", shell: default}
  expect: {exit_code: 0, stdout: ab}

- name: chosen-shell
  systems: [unix]
  needs: [choice-of-shell]
  run: {command: 'echo $0', shell: sh}
  expect: {stdout: {regexp: '(^|/)sh\n$'}}

- name: command-that-starts-with-a-dash
  systems: [unix]
  steps:
    - {do: make_file, fields: {path: -dashed, text: "#!/bin/sh\necho ran\n"}}
    - run: {command: -dashed, shell: default, env: {PATH: "{{dir}}"}}
      expect: {exit_code: 0, stdout: "ran\n"}

- name: missing-program-in-a-shell-is-a-result
  systems: [unix]
  run: {command: no-such-program}
  expect: {outcome: exited, exit_code: 127, stderr: {contains: no-such-program}}

- name: program-is-found-in-the-commands-path
  systems: [unix]
  needs: [any-program]
  steps:
    - {do: make_file, fields: {path: first/fixture, text: "not executable", mode: 0o644}}
    - {do: make_file, fields: {path: second/fixture, folder: true}}
    - {do: make_file, fields: {path: third/fixture, text: "#!/bin/sh\necho mine\n"}}
    - run: {argv: [fixture], env: {PATH: "{{dir}}/first:{{dir}}/second:{{dir}}/third"}}
      expect: {stdout: "mine\n"}

- name: relative-program-is-found-from-cwd
  systems: [unix]
  needs: [any-program]
  steps:
    - {do: make_file, fields: {path: bin/tool, text: "#!/bin/sh\necho tool\n"}}
    - {run: {argv: [bin/tool]}, expect: {stdout: "tool\n"}}

- name: cwd
  steps:
    - {do: make_file, fields: {path: "a földer", folder: true}}
    - run: {fixture: cwd, cwd: "{{dir}}{{sep}}a földer"}
      expect: {stdout: "{{dir}}{{sep}}a földer\n"}
    - run: {fixture: cwd, cwd: default}
      expect: {stdout: "{{host_dir}}\n"}

- name: cwd-that-cannot-be-listed
  systems: [linux]
  steps:
    - {do: make_file, fields: {path: dark, folder: true, mode: 0o100}}
    - {run: {fixture: cwd, cwd: "{{dir}}/dark"}, expect: {stdout: "{{dir}}/dark\n"}}

- name: cwd-is-the-hosts-at-the-call
  host: own
  steps:
    - {do: make_file, fields: {path: inner, folder: true}}
    - {run: {fixture: cwd, cwd: default}, expect: {stdout: "{{host_dir}}\n"}}
    - {call: host.chdir, fields: {path: "{{dir}}"}}
    - {run: {fixture: cwd, cwd: default}, expect: {stdout: "{{dir}}\n"}}
    - {run: {fixture: cwd, cwd: inner}, expect: {stdout: "{{dir}}{{sep}}inner\n"}}

- name: env-is-laid-over-the-hosts
  steps:
    - run:
        fixture: env=FROM_HOST env=ALSO_FROM_HOST env=ADDED env=EMPTY
        env: {ALSO_FROM_HOST: null, ADDED: "a=b é", EMPTY: ""}
      expect: {stdout: "FROM_HOST=inherited\nADDED=a=b é\nEMPTY=\n"}
    - run: {fixture: env=FROM_HOST env=ALSO_FROM_HOST env=ADDED, env: {FROM_HOST: replaced}}
      expect: {stdout: "FROM_HOST=replaced\nALSO_FROM_HOST=too\n"}

- name: env-alone
  systems: [unix]
  run: {fixture: env, inherit_env: false, env: {ONLY: this}}
  expect: {stdout: {lines: 2, contains: "ONLY=this\n"}}

- name: program-is-found-without-a-path
  systems: [unix]
  run: {argv: [echo, hi], inherit_env: false}
  expect: {stdout: "hi\n"}

- name: env-is-the-hosts-at-the-call
  host: own
  steps:
    - {run: {fixture: env=LATER}, expect: {stdout: ""}}
    - {call: host.setenv, fields: {name: LATER, value: é}}
    - {run: {fixture: env=LATER}, expect: {stdout: "LATER=é\n"}}

- name: env-has-no-trace-of-pinfold
  systems: [unix]
  run: {command: "env | cut -d= -f1 | grep -i pinfold | grep -vE '^PINFOLD_(TEST_.*|TRANSPORT|TOOLS)$'"}
  expect: {stdout: "", stderr: ""}

- name: umask-is-the-hosts-at-the-call
  systems: [linux]
  host: own
  steps:
    - {run: {command: umask}}
    - {call: host.umask, fields: {mask: 0o027}}
    - {run: {command: umask}, expect: {stdout: "0027\n"}}

- name: stdin-is-empty
  run: {fixture: cat}
  expect: {exit_code: 0, stdout: ""}
  took: [0, 1000]

- name: cat-ends-at-once
  systems: [unix]
  run: {command: cat}
  expect: {exit_code: 0, stdout: ""}
  took: [0, 1000]

- name: stdin-null
  host: with-input
  run: {fixture: cat, stdin: "null"}
  expect: {exit_code: 0, stdout: ""}

- name: input
  run: {fixture: cat, input: "é\nno newline"}
  expect: {stdout: "é\nno newline"}

- name: empty-input
  run: {fixture: cat, input: ""}
  expect: {exit_code: 0, stdout: ""}

- name: input-of-raw-bytes
  run: {fixture: cat, input: !!binary YQBi/w==, encoding: bytes}
  expect: {stdout: !!binary YQBi/w==}

- name: input-takes-the-encoding
  run: {fixture: cat, input: é, encoding: latin-1}
  expect: {stdout: é, stdout_bytes: 1}

- name: input-that-the-encoding-lacks
  run: {fixture: mark=marker, input: 你, encoding: latin-1}
  error: {kind: invalid}
  never: [marker]

- name: input-beyond-what-pipes-hold
  run: {fixture: cat, input: "{{lines 1 60000}}"}
  expect: {stdout: "{{lines 1 60000}}"}

- name: input-that-is-not-read
  run: {fixture: print=done, input: '{{repeat "x" 1000000}}'}
  expect: {ok: true, stdout: done, stderr: ""}

- name: only-its-own-descriptors
  systems: [unix]
  run: {fixture: descriptors}
  expect: {stdout: "0\n1\n2\n"}

- name: session-of-its-own
  systems: [linux]
  run: {command: 'read -r pid _ _ _ group session tty _ </proc/$$/stat; echo $((pid == group && pid == session)) $tty'}
  expect: {stdout: "1 0\n"}

- name: pipes-block
  systems: [linux]
  run: {command: "grep -h ^flags /proc/$$/fdinfo/[012] | grep -cE '[4-7]...$'", input: x}
  expect: {stdout: "0\n"}

- name: huge-timeouts
  steps:
    - {run: {fixture: pause=50ms, timeout_ms: 2147483648}, expect: {outcome: exited}}
    - {run: {fixture: pause=50ms, timeout_ms: 4294967297}, expect: {outcome: exited}}
    - {run: {fixture: pause=50ms, timeout_ms: 9007199254740992}, expect: {outcome: exited}}
    - {run: {fixture: pause=50ms, timeout_ms: 9223372036854, idle_timeout_ms: 9007199254740992}, expect: {outcome: exited}}
    - {run: {fixture: pause=50ms, timeout_ms: null, idle_timeout_ms: null}, expect: {outcome: exited}}

- name: infinite-timeout
  run: {fixture: pause=50ms, timeout_ms: Infinity, idle_timeout_ms: Infinity}
  expect: {outcome: exited, ok: true}

- name: huge-grace-does-not-wrap
  systems: [unix]
  run: {command: "trap 'sleep .3; echo finished; exit' TERM; sleep 30 & : >ready; wait", timeout_ms: 1000, grace_ms: 9007199254740992}
  provided: {ready: ""}
  expect: {outcome: timed_out, stdout: "finished\n"}

- name: tiny-timeout-is-not-none
  run: {fixture: hang, timeout_ms: 0.001, grace_ms: 2000}
  expect: {outcome: timed_out}
  took: [0, 3000]

- name: command-of-100-kb
  systems: [unix]
  run: {command: ': {{repeat "x" 100000}}; echo ran'}
  expect: {stdout: "ran\n"}

- name: command-of-200-kb
  systems: [linux]
  needs: [huge-argument]
  run: {command: ': {{repeat "x" 200000}}; touch marker'}
  error: {message: {regexp: '(?i)131,?07[12]|128 ?KiB', len: {max: 1000}}}
  never: [marker]

- name: many-arguments
  systems: [unix]
  run: {fixture: 'args {{repeat "0123456789 " 30000}}'}
  expect: {stdout_lines: 30000}

- name: keeper-by-path
  systems: [unix]
  run: {fixture: print=hi, keeper_path: '{{built "pinfold"}}'}
  expect: {stdout: hi}
