package wasmhost

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/pinfold-dev/pinfold/wasmhost/internal/codecache"
	"github.com/pinfold-dev/pinfold/wasmhost/internal/meter"
)

const maxModuleBytes = 64 << 20

// program is a compiled module, in a runtime that it shares with no other.
type program struct {
	cache   wazero.CompilationCache
	runtime wazero.Runtime
	module  wazero.CompiledModule
}

// compile returns when ctx is done, though wazero can't be interrupted.
func compile(ctx context.Context, module []byte, cacheDir string) (*program, error) {
	if len(module) > maxModuleBytes {
		return nil, unusable(errors.New("it is larger than 64 MiB"))
	}
	p := &program{}
	done := make(chan error)
	go func() {
		err := codecache.Use(cacheDir, module, meter.Version, func(dir string) error { return p.build(module, dir) })
		select {
		case done <- err:
		case <-ctx.Done():
			p.close()
		}
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, unusable(err)
		}
		return p, nil
	case <-ctx.Done():
		return nil, interruption(ctx)
	}
}

func unusable(cause error) error { return failure(Failed, "cannot load the plugin: %v", cause) }

func (p *program) build(module []byte, cacheEntry string) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the compiler failed: %v", cause)
		}
		if err != nil {
			p.close()
		}
	}()
	if module, err = metered(module, cacheEntry); err != nil {
		return err
	}
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2).WithDebugInfoEnabled(false)
	if cacheEntry != "" {
		if p.cache, err = wazero.NewCompilationCacheWithDir(cacheEntry); err != nil {
			return err
		}
		config = config.WithCompilationCache(p.cache)
	}
	ctx := context.Background()
	p.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	if p.module, err = p.runtime.CompileModule(ctx, module); err != nil {
		return err
	}
	if err := p.checkImports(); err != nil {
		return err
	}
	return provideImports(ctx, p.runtime)
}

// metered keeps the rewritten module in the cache too, since rewriting would
// be a quarter of a cached load.
func metered(module []byte, cacheEntry string) ([]byte, error) {
	if cacheEntry == "" {
		return meter.Rewrite(module)
	}
	name := filepath.Join(cacheEntry, "metered.wasm")
	if kept, err := os.ReadFile(name); err == nil {
		return kept, nil
	}
	rewritten, err := meter.Rewrite(module)
	if err != nil {
		return nil, err
	}
	return rewritten, os.WriteFile(name, rewritten, 0o600)
}

func (p *program) checkImports() error {
	for _, function := range p.module.ImportedFunctions() {
		switch from, name, _ := function.Import(); {
		case from == hostModule, from == wasiModule:
		case strings.HasPrefix(from, "pinfold_v"):
			return fmt.Errorf("it imports %.40q, and this pinfold has ABI version %d", from, abiVersion)
		default:
			return fmt.Errorf("it imports %.40q from %.40q, and a plugin gets only %s and %s", name, from, hostModule, wasiModule)
		}
	}
	return nil
}

func (p *program) close() {
	ctx := context.Background()
	if p.runtime != nil {
		p.runtime.Close(ctx)
	}
	if p.cache != nil {
		p.cache.Close(ctx)
	}
	*p = program{}
}
