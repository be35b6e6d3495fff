// Package wasmhost runs plugins: WebAssembly modules that offer tools, and
// that reach files and commands only as a Policy allows.
package wasmhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinfold-dev/pinfold/internal/engine"
)

// Options are the embedder's choices other than the policy.
type Options struct {
	// Audit sees each request that the plugin makes, before it takes effect.
	// It runs on the goroutine of the Call, so calls of it can overlap. It
	// must not call the plugin.
	Audit func(Event)
	// Log gets what the plugin prints, one Write at a time. The default is none.
	// Like Audit, it holds the call for as long as it blocks, though not its jobs.
	Log io.Writer
	// CacheDir holds compiled code. The default is "pinfold" in os.UserCacheDir.
	// One that others, or the plugin through a mount, can write to is not used.
	CacheDir string
	// NoCache compiles the module anew, and writes nothing.
	NoCache bool
	// Host is the caller at the load and at each Call. The default is this process.
	Host Host
}

// Host is the state of a caller that commands start from: its Dir, its Env, and
// its pinfold executable as Keeper. The zero Host is this process.
type Host = engine.Host

// Plugin is a loaded module. Its methods may be called from any goroutine.
type Plugin struct {
	options  Options
	grants   *grants
	program  *program
	tools    []Tool
	overtime error
	// advice is added to a refusal.
	advice string

	// turns holds a token for each call that has an instance.
	turns chan struct{}
	jobs  census
	// tightened waits for the sandboxes that single jobs asked for.
	tightened sync.WaitGroup
	logging   sync.Mutex

	closing  context.Context
	setClose context.CancelFunc
	closed   sync.Once
	mutex    sync.Mutex
	idle     []*instance
}

// LoadFile is Load for the module in a file, or for a name that Ships.
func LoadFile(ctx context.Context, name string, policy *Policy, options Options) (*Plugin, error) {
	file, err := name, error(nil)
	if Ships(name) {
		if file, err = shippedFile(name+".wasm", options.Host); err != nil {
			return nil, err
		}
	}
	module, err := readAtMost(file, maxModuleBytes+1)
	if errors.Is(err, fs.ErrNotExist) && filepath.Ext(name) == "" {
		return nil, fmt.Errorf("%w; the plugins that ship are bash and git", err)
	} else if err != nil {
		return nil, err
	}
	p, err := newPlugin(ctx, module, Host{}.Absolute(file), policy, options)
	if err == nil && policy == nil && Ships(name) {
		p.advice = fmt.Sprintf("; the plugin has no policy, and the one that ships with it is named %q", name)
	}
	return p, err
}

// Load compiles a module, starts an instance and asks it for its tools. A nil
// policy grants nothing. The policy's programs and folders are fixed from here
// on. ctx bounds only the load, and the caller closes the plugin.
func Load(ctx context.Context, module []byte, policy *Policy, options Options) (*Plugin, error) {
	return newPlugin(ctx, module, "", policy, options)
}

func newPlugin(ctx context.Context, module []byte, file string, policy *Policy, options Options) (*Plugin, error) {
	grants, err := resolve(policy, origins{module: file, cache: options.cacheDir()}, options.Host)
	if err != nil {
		return nil, err
	}
	program, err := compile(ctx, module, grants.safeCache(options.cacheDir()))
	if err != nil {
		grants.close()
		return nil, err
	}
	limits := grants.limits
	p := &Plugin{options: options, grants: grants, program: program, turns: make(chan struct{}, 1)}
	p.overtime = failure(TimedOut, "the plugin timed out (limits.call_timeout_ms is %d)", limits.CallTimeoutMs)
	p.closing, p.setClose = context.WithCancel(context.Background())

	answer, err := p.serve(turn{ctx: ctx, host: options.Host}, func(i *instance) (uint64, error) { return i.invoke(i.describe) })
	var described description
	if err == nil {
		if described, err = parseDescription(answer); err != nil {
			err = unusable(err)
		}
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	p.tools = described.Tools
	if described.Concurrent {
		p.turns = make(chan struct{}, min(limits.MaxInstances, limits.MaxJobs))
	}
	return p, nil
}

func (o Options) cacheDir() string {
	if o.NoCache {
		return ""
	}
	if o.CacheDir != "" {
		return o.CacheDir
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "pinfold")
}

// Tools lists what the plugin offers.
func (p *Plugin) Tools() []Tool { return slices.Clone(p.tools) }

// Concurrent says whether calls may run side by side, in several instances.
func (p *Plugin) Concurrent() bool { return cap(p.turns) > 1 }

// Call runs a tool on a JSON object, and returns its JSON. No arguments mean {}.
//
// Calls take turns in one instance, unless the plugin says that it is
// concurrent. If a call traps, passes a limit or is cancelled, it returns when
// its instance's jobs are gone, and the next call gets a fresh instance.
func (p *Plugin) Call(ctx context.Context, tool string, arguments []byte) ([]byte, error) {
	return p.CallFrom(ctx, p.options.Host, tool, arguments)
}

// CallIn is Call with another directory for the plugin's commands to start from.
// The policy's exec.cwd must still cover it.
func (p *Plugin) CallIn(ctx context.Context, cwd, tool string, arguments []byte) ([]byte, error) {
	host := p.options.Host
	host.Dir = cmp.Or(host.Absolute(cwd), host.Dir)
	return p.CallFrom(ctx, host, tool, arguments)
}

// CallFrom is Call with the directory and environment of another host.
func (p *Plugin) CallFrom(ctx context.Context, host Host, tool string, arguments []byte) ([]byte, error) {
	if !slices.ContainsFunc(p.tools, func(t Tool) bool { return t.Name == tool }) {
		names := make([]string, len(p.tools))
		for n, t := range p.tools {
			names[n] = t.Name
		}
		return nil, failure(Invalid, "unknown tool %.80q: the plugin has %.400s", tool, strings.Join(names, ", "))
	}
	arguments, err := compactArguments(arguments, p.grants.limits.MaxInputBytes)
	if err != nil {
		return nil, err
	}
	return p.serve(turn{ctx: ctx, host: host, tool: tool}, func(i *instance) (uint64, error) {
		i.turn.message, i.turn.answer = [2][][]byte{{[]byte(tool)}, {arguments}}, nil
		return i.invoke(i.call, uint64(len(tool)), uint64(len(arguments)))
	})
}

// serve waits for an instance, and lets use call one of its exports.
func (p *Plugin) serve(t turn, use func(*instance) (uint64, error)) ([]byte, error) {
	select {
	case p.turns <- struct{}{}:
		defer func() { <-p.turns }()
	case <-t.ctx.Done():
	case <-p.closing.Done():
	}
	// Either may have come along with the turn. No instance need die for it.
	if p.closing.Err() != nil {
		return nil, errClosed
	} else if t.ctx.Err() != nil {
		return nil, interruption(t.ctx)
	}

	ctx, cancel := context.WithCancelCause(t.ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.closing, func() { cancel(errClosed) })()
	defer time.AfterFunc(milliseconds(p.grants.limits.CallTimeoutMs), func() { cancel(p.overtime) }).Stop()
	t.ctx = ctx

	i, err := p.takeInstance()
	if err != nil {
		return nil, err
	}
	status, answer, err := i.serve(t, func() (uint64, error) { return use(i) })
	if err == nil && status == statusDone && !jsontext.Value(answer).IsValid() {
		_, cause := jsontext.AppendFormat(nil, answer)
		err = failure(Failed, "the plugin's reply is %s", notValidJSON(cause))
	}
	if err != nil {
		i.close()
		return nil, err
	}
	p.mutex.Lock()
	p.idle = append(p.idle, i)
	p.mutex.Unlock()
	if status == statusDenied {
		answer = append(answer, p.advice...)
	}
	if status != statusDone {
		return nil, toolError(status, answer)
	}
	return answer, nil
}

func (p *Plugin) takeInstance() (*instance, error) {
	p.mutex.Lock()
	last := len(p.idle) - 1
	if last < 0 {
		p.mutex.Unlock()
		return p.newInstance()
	}
	defer p.mutex.Unlock()
	i := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	return i, nil
}

func (p *Plugin) log(data []byte) {
	if p.options.Log != nil {
		p.logging.Lock()
		defer p.logging.Unlock()
		_, _ = p.options.Log.Write(data) // a broken log is not the plugin's failure
	}
}

// Close cuts short the open calls, and returns when the plugin's jobs are gone.
// It may be called again. Its error is always nil.
func (p *Plugin) Close() error {
	p.closed.Do(func() {
		p.setClose()
		// The idle instances go first, so that all jobs share one grace.
		var closing sync.WaitGroup
		p.closeIdle(&closing)
		// Once Close holds every turn, no guest runs or ever will.
		for range cap(p.turns) {
			p.turns <- struct{}{}
		}
		p.closeIdle(&closing)
		closing.Wait()
		p.tightened.Wait()
		p.program.close()
		p.grants.close()
	})
	return nil
}

func (p *Plugin) closeIdle(closing *sync.WaitGroup) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, i := range p.idle {
		closing.Go(i.close)
	}
	p.idle = nil
}
