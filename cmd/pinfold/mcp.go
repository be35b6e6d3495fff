package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/internal/mcpserver"
	"github.com/pinfold-dev/pinfold/internal/tools"
	"github.com/pinfold-dev/pinfold/platform"
	"github.com/pinfold-dev/pinfold/wasmhost"
)

type mcpFlags struct {
	spec               core.Spec
	noShell, noSandbox bool
	plugins            []pluginChoice
}

type pluginChoice struct{ module, policy string }

func mcpCommand() *cobra.Command {
	var f mcpFlags
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve a sandboxed shell, and plugins, to an MCP client",
		Long: "Speaks MCP on stdin and stdout. The shell may write only in its directory, and has no network.\n" +
			"The end of stdin, or the client's death, ends every job.",
		Example: `  pinfold mcp --cwd ~/project --network
  pinfold mcp --no-shell --plugin git`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return f.serve() },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	bindOptions(flags, &f.spec, "cwd", "env", "inherit_env", "unattended", "grace", "sandbox",
		"max_memory_bytes", "max_cpu_time", "max_processes", "max_file_bytes", "keeper_path")
	flags.Lookup("sandbox").Hidden = true // it is the default
	flags.BoolVar(&f.noSandbox, "no-sandbox", false, "let the shell do all that you can")
	flags.StringVar(&f.spec.Shell, "shell", "", "the bash `program` to use")
	flags.BoolVar(&f.noShell, "no-shell", false, "serve only the plugins' tools")
	flags.Func("plugin", "add the tools of a plugin: a `file`, or git or bash (repeatable)", func(module string) error {
		f.plugins = append(f.plugins, pluginChoice{module: module})
		return nil
	})
	flags.Func("policy", "the policy `file` of the --plugin before it (default nothing, or the one that ships with it)", func(policy string) error {
		if len(f.plugins) == 0 || f.plugins[len(f.plugins)-1].policy != "" || policy == "" {
			return errors.New("each names a file, and follows its own --plugin")
		}
		f.plugins[len(f.plugins)-1].policy = policy
		return nil
	})
	return cmd
}

func (f *mcpFlags) serve() error {
	if err := f.settle(); err != nil {
		return err
	}
	holdSIGPIPE()
	ctx, _ := untilInterrupted()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A child of the client may hold our stdin open. In a container there is no parent to watch.
	if client, err := platform.WatchHost(os.Getppid(), [3]*os.File{}); err == nil {
		go func() {
			<-client.Gone()
			cancel()
		}()
	}

	server := mcpserver.New()
	owners, err := f.open(ctx, server)
	if err == nil {
		err = server.Serve(ctx, os.Stdin, os.Stdout)
	}
	var closing sync.WaitGroup // side by side, so that all jobs share one grace
	for _, owner := range owners {
		closing.Go(func() { owner.Close() })
	}
	closing.Wait()
	return err
}

// open returns what it has opened, also with an error.
func (f *mcpFlags) open(ctx context.Context, server *mcpserver.Server) (owners []io.Closer, err error) {
	if !f.noShell {
		set, err := tools.Open(f.spec, engine.Host{})
		if errors.Is(err, core.ErrUnsupported) && !f.noSandbox && strings.Contains(err.Error(), "sandbox") {
			return nil, fmt.Errorf("%w. To run without a sandbox, with all of your rights, add --no-sandbox", err)
		} else if err != nil {
			return nil, err
		}
		if owners, err = append(owners, set), server.AddShell(set); err != nil {
			return owners, err
		}
	}
	for _, choice := range f.plugins {
		options := wasmhost.Options{Host: engine.Host{Dir: f.spec.Cwd, Keeper: engine.Host{}.Absolute(f.spec.KeeperPath)}}
		plugin, err := wasmhost.Open(ctx, asTyped(choice.module), asTyped(choice.policy), options)
		if err != nil {
			return owners, fmt.Errorf("--plugin %s: %w", choice.module, err)
		}
		if owners, err = append(owners, plugin), server.AddPlugin(choice.module, plugin); err != nil {
			return owners, err
		}
	}
	return owners, nil
}

// asTyped keeps a plugin's files from starting at --cwd.
func asTyped(name string) string {
	if wasmhost.Ships(name) {
		return name
	}
	return engine.Host{}.Absolute(name)
}

// settle checks the flags, and fills in the sandbox and the directory.
func (f *mcpFlags) settle() error {
	asked := f.spec.Sandbox
	switch {
	case f.noShell && len(f.plugins) == 0:
		return errors.New("--no-shell leaves no tools, unless a --plugin is given")
	case asked != nil && asked.Off:
		return errors.New("to run without a sandbox, use --no-sandbox")
	case asked != nil && f.noSandbox:
		return errors.New("--no-sandbox can't go with the sandbox's flags")
	case asked != nil && f.noShell:
		return errors.New("the sandbox's flags are for the shell, which --no-shell leaves out; a plugin's sandbox is in its policy")
	case !f.noSandbox:
		f.spec.Sandbox = cmp.Or(asked, new(core.Sandbox))
	}
	writesToCwd := !f.noShell && !f.noSandbox
	for i, choice := range f.plugins {
		if choice.policy == "" && wasmhost.Ships(choice.module) {
			f.plugins[i].policy = choice.module
		}
		writesToCwd = writesToCwd || f.plugins[i].policy == "bash"
	}
	if f.spec.Cwd == "" && writesToCwd {
		if err := f.leaveBroadFolder(); err != nil {
			return err
		}
	}
	f.spec.Cwd = engine.Host{}.Absolute(cmp.Or(f.spec.Cwd, "."))
	if _, err := os.Stat(f.spec.Cwd + string(filepath.Separator) + "."); err != nil {
		return &core.StartError{Subject: "directory", Path: f.spec.Cwd, Err: errors.Unwrap(err)}
	}
	return nil
}

// leaveBroadFolder deals with the clients that start a server in / or the home folder,
// where a sandbox would protect nothing. The shell then starts in the first tree to write.
func (f *mcpFlags) leaveBroadFolder() error {
	here, err := os.Getwd()
	if err != nil || !holdsHome(here) {
		return err
	}
	if sandbox := f.spec.Sandbox; sandbox != nil {
		for _, paths := range [][]string{sandbox.Write, sandbox.Read, sandbox.Hide, sandbox.Protect} {
			for i, path := range paths {
				if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path+"/", "~/") {
					path = home + path[1:]
				}
				paths[i] = engine.Host{Dir: here}.Absolute(path)
			}
		}
		for _, path := range sandbox.Write {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				f.spec.Cwd = path
				return nil
			}
		}
	}
	return fmt.Errorf("it was started in %s, which is too much for a sandbox to allow. Name the project's directory with --cwd DIR or --write DIR", here)
}

// holdsHome says that dir is a root, the home folder, or a folder above that.
func holdsHome(dir string) bool {
	info, err := os.Stat(dir)
	if err != nil {
		return false
	}
	is := func(other string) bool {
		otherInfo, err := os.Stat(other)
		return err == nil && os.SameFile(info, otherInfo)
	}
	home, _ := os.UserHomeDir()
	for home, _ = filepath.EvalSymlinks(home); filepath.IsAbs(home) && home != filepath.Dir(home); home = filepath.Dir(home) {
		if is(home) {
			return true
		}
	}
	return is(filepath.VolumeName(dir) + string(filepath.Separator))
}
