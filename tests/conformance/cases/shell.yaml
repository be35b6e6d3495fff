# A Shell carries bash's state from job to job. tests/shell has the details.

- name: state-lasts
  systems: [unix]
  steps:
    - {do: make_file, fields: {path: inner, folder: true}}
    - &open {call: shell.open, as: shell, fields: {cwd: "{{dir}}"}}
    - {run: {command: "cd inner; x=1; f() { echo $x $1; }; false"}, runner: shell, expect: {exit_code: 1}}
    - {call: shell.cwd, runner: shell, expect: {body: "{{dir}}/inner"}}
    - {run: {command: "f two >&2; pwd"}, runner: shell, expect: {stdout: "1 two\n{{dir}}/inner\n"}}

- name: a-timeout-ends-its-own-command-alone
  systems: [unix]
  steps:
    - *open
    - {run: {command: "x=before; nohup fixture serve=address hang & fixture await=address"}, runner: shell, as: server, expect: {cleanup: kept}}
    - run: {command: "x=after; cd /; sleep 30", timeout_ms: 700}
      runner: shell
      expect: {outcome: timed_out}
      alive: [server]
    - {run: {command: "echo $x; fixture get=address"}, runner: shell, expect: {stdout: "before\nserved\n"}}
    - {call: runner.close, runner: shell, gone: [server]}

- name: tools
  systems: [unix]
  steps:
    - *open
    - call: shell.tools
      runner: shell
      expect: {tools: {len: 4}, tools.0.name: shell, tools.0.description: {len: {min: 1}}, tools.0.input_schema.required: [command]}
    - {call: shell.call, runner: shell, fields: {tool: shell}, body: '{"command": "echo $((6 * 7))"}', expect: {body: {prefix: "42\n"}}}
    - {call: shell.call, runner: shell, fields: {tool: shell}, body: '{"comand": "true"}', expect: {body: {contains: comand}}}
    - {call: shell.call, runner: shell, fields: {tool: no_such_tool}, body: "{}", error: {kind: invalid, message: {contains: no_such_tool}}}
